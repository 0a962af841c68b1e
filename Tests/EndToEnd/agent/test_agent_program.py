"""`thumblatchd` as a program: its arguments, its configuration and its start."""

import subprocess

import pytest

from support.agent import Agent
from support.programs import BIN, ROOT


def thumblatchd(*arguments):
    return subprocess.run([BIN / "thumblatchd", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("lines", "causes"),
    [
        ("[lock]\nidel = 5m", ["idel", '"idle"']),
        ("[lock]\nidle = 5", ["unit"]),
        ("[lock]\nidle", ["key = value"]),
        ("\n[lokc]", ["lokc", "lock"]),
        ("[backend main]\nurl = http://pay.example.com", ["https"]),
    ],
)
@pytest.mark.parametrize("flags", [["--check"], []])
def test_a_bad_line_is_named_and_nothing_is_created(folder, lines, causes, flags):
    agent = Agent(folder)
    extra = folder / "conf.d" / "site.conf"
    extra.parent.mkdir()
    extra.write_text(lines + "\n")
    run = thumblatchd("--config", agent.configuration, *flags)
    assert (run.returncode, run.stdout) == (2, "")
    assert all(cause in run.stderr for cause in [f"{extra}:2", *causes]), run.stderr
    assert not agent.state.exists() and not agent.socket.exists()


def test_check_accepts_the_shipped_file_and_starts_nothing(folder):
    agent = Agent(folder)
    for path in [ROOT / "config" / "thumblatch.conf", agent.configuration]:
        run = thumblatchd("--config", path, "--check")
        assert (run.returncode, run.stdout) == (0, f"{path} is valid.\n"), run.stderr
    assert not agent.state.exists() and not agent.socket.exists()


def test_a_bad_argument_is_status_2(folder):
    for arguments, cause in [(["--chekc"], "--check"), (["--config", folder / "none.conf"], "none.conf")]:
        run = thumblatchd(*arguments)
        assert run.returncode == 2 and cause in run.stderr, run.stderr


def test_a_second_agent_leaves_the_first_alone(make_agent):
    agent = make_agent().set_up()
    run = thumblatchd("--config", agent.configuration)
    assert run.returncode == 1 and "another" in run.stderr.lower(), run.stderr
    assert agent.status()["operator"] == "tess"
    assert agent.run("operator", "add", "ana", new_pin="ana-pin-22").ok["name"] == "ana"
