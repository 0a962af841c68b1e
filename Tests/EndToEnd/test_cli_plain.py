"""What the command line prints without --json and without a terminal, against the real agent."""

import re
import subprocess

from support.agent import PINS
from support.programs import BIN


def plain(agent, line, stdin=b"", status=0):
    """Standard output as bytes, and standard error as text."""
    done = subprocess.run(
        [BIN / "thumblatch", "--socket", agent.socket, *line.split()], input=stdin, capture_output=True
    )
    assert done.returncode == status, done.stderr
    return done.stdout, done.stderr.decode()


def rows(agent, line):
    return [re.split(r"  +", row) for row in plain(agent, line)[0].decode().splitlines()]


def test_a_secret_comes_back_byte_for_byte(till):
    value = bytes(range(256)) * 4095 + b"\r\n"
    assert plain(till, "secret put blob --proof pin", stdin=value)[0] == b""
    pin_from_windows = b"\xef\xbb\xbf" + PINS["ana"].encode() + b"\r\n"
    assert plain(till, "secret get blob --pin-file -", stdin=pin_from_windows)[0] == value


def test_status_and_lists_are_tables(till):
    status = dict(rows(till, "status ana"))
    assert (status["State"], status["Operator"]) == ("unlocked", "ana (operator)")
    assert "simulated" in status["Reader"] and status["Fingers"] == "ana: right-index"
    assert ["ana", "operator", "right-index", "set", "none", "none"] in rows(till, "operator list")

    assert rows(till, "key list") == []
    plain(till, "key create receipts --reuse 5m")
    key = dict(zip(*rows(till, "key list"), strict=True))
    assert (key["NAME"], key["REUSE"], key["USE"]) == ("receipts", "5m", "sign")
    assert (key["KEPT IN"], key["BIND"], key["EXPIRES"]) == ("software", "current-set", "never")
    info = dict(rows(till, "key info receipts"))
    assert info["Bind"] == "current-set: destroyed by a change of fingers"
    assert info["Kept in"] == "software: the vault has the file anchor"
    assert info["Version 1"].endswith("in use")


def test_a_failure_names_the_command_to_type(make_agent):
    agent = make_agent()
    assert "thumblatch setup" in plain(agent, "unlock", status=1)[1]
    agent.set_up().run("lock").ok
    out, said = plain(agent, "secret put token", stdin=b"x", status=1)
    assert out == b"" and "thumblatch unlock" in said


def test_a_prompt_for_a_pin_says_how_to_answer_it(agent):
    command = [BIN / "thumblatch", "--socket", agent.socket, "unlock", "ana", "--use-pin"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as unlock:
        advice = next(line for line in unlock.stderr if "prompt pin" in line).split("thumblatch ")[-1]
        plain(agent, advice.replace("NAME", "ana") + " --pin-file -", stdin=PINS["ana"].encode())
        assert "Unlocked for ana, by PIN" in unlock.stderr.read()
