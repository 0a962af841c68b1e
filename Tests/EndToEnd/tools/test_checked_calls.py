"""The suite's own guard: a test that ignores a failed call does not pass."""

import subprocess
import sys
from xml.etree import ElementTree

from support.programs import ROOT

TESTS = """
import pytest

from support.backend import Backend
from support.backend_client import login

pytest_plugins = ["support.bridge"]


@pytest.fixture
def backend(folder):
    with Backend(folder / "backend") as backend:
        yield backend


@pytest.fixture
def careless_end(agent):
    yield
    agent.run("status", "in-teardown")


def test_command(agent):
    agent.run("status", "nobody")


def test_only_the_result_is_read(agent):
    assert agent.run("status", "nobody").result is None


def test_read_before_the_end(agent):
    call = agent.begin("status", "nobody")
    assert (call.status, call.code) == (None, None)
    call.finish()


def test_never_finished(agent):
    agent.begin("lock")


def test_through_a_helper(agent):
    agent.enroll("nobody", "right-index", "nobody")


def test_varlink(agent):
    agent.ask("CancelPrompt")


def test_bridge(agent, make_bridge):
    make_bridge(agent).ask("CancelPrompt")


def test_backend_command(backend):
    backend.command("account", "credit", "nobody", "1")


def test_backend_request(backend):
    login(backend, "nobody")


def test_teardown(careless_end):
    pass


def test_ok_fails_at_once(agent):
    agent.run("status", "nobody").ok
    pytest.exit("the test went on")


def test_careful(agent, backend):
    agent.run("status")
    assert agent.run("status", "nobody").code == "not_found"
    assert agent.ask("CancelPrompt").error
    assert login(backend, "nobody").status == 401
"""
IGNORED = "the test never looked at how: "
EXPECTED = {
    "test_command": IGNORED + "['status', 'nobody']",
    "test_only_the_result_is_read": IGNORED + "['status', 'nobody']",
    "test_read_before_the_end": IGNORED + "['status', 'nobody']",
    "test_never_finished": "never read from it or killed it: ['lock']",
    "test_through_a_helper": IGNORED + "['enroll', 'nobody'",
    "test_varlink": IGNORED + "CancelPrompt",
    "test_bridge": IGNORED + "CancelPrompt",
    "test_backend_command": "('account', 'credit', 'nobody', '1')",
    "test_backend_request": IGNORED + "POST /mobile/auth/login: 401",
    "test_teardown": IGNORED + "['status', 'in-teardown']",
    "test_ok_fails_at_once": "AssertionError: ['status', 'nobody']",
}


def test_a_forgotten_check_fails_the_test_and_names_the_call(tmp_path):
    (tmp_path / "test_careless.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "Tests" / "EndToEnd" / "pytest.ini"]
    command += ["-p", "conftest", "-p", "no:cacheprovider", "--junit-xml", "report.xml", "test_careless.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    complaints = {case.get("name"): "".join(fault.get("message") for fault in case) for case in cases}
    assert complaints.pop("test_careful") == ""
    assert complaints.keys() == EXPECTED.keys()
    for name, words in EXPECTED.items():
        assert words in complaints[name], name
