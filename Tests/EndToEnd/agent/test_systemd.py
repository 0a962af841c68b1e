"""The agent under a service manager: readiness, the watchdog, socket activation, reloads and the journal."""

import os
import signal
import socket
import subprocess

import pytest

from support.accounts import PASSWORD, pay, sign_in, standing
from support.agent import Agent
from support.programs import BIN

pytest_plugins = ["support.accounts"]


class Manager:
    """Hears what sd_notify sends."""

    def __init__(self, agent):
        self.agent = agent
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(agent.folder / "notify"))
        self.environment = {"NOTIFY_SOCKET": str(agent.folder / "notify")}

    def hear(self):
        return self.socket.recv(4096).decode()

    def backlog(self):
        heard = []
        try:
            while True:
                heard.append(self.socket.recv(4096, socket.MSG_DONTWAIT).decode())
        except BlockingIOError:
            return heard

    def reload(self, **settings):
        """Returns the status line."""
        self.agent.configure(**settings)
        self.agent.process.send_signal(signal.SIGHUP)
        assert self.hear() == "RELOADING=1"
        return self.hear().removeprefix("READY=1\nSTATUS=")


@pytest.fixture
def managed(folder, anchor):
    manager = Manager(Agent(folder / "agent", anchor=anchor))
    yield manager
    manager.socket.close()
    manager.agent.close()


def test_a_whole_day_under_socket_activation(managed, own_backend):
    agent = managed.agent
    agent.configure(backend={"dialect": "webauthn", "url": own_backend.url, "rp_id": "localhost"})
    environment = agent.reader.environment | agent.environment | managed.environment
    command = [
        "systemd-socket-activate",
        "--listen",
        agent.socket,
        *(f"--setenv={name}" for name in environment),
    ]
    command += [BIN / "thumblatchd", "--config", agent.configuration]
    with subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    ) as service:
        try:
            assert service.stderr.readline().startswith("Listening on")
            assert not agent.state.exists()
            assert agent.status()["state"] == "unprovisioned"
            assert managed.hear() == "READY=1"
            agent.set_up().hire("ana")
            agent.run("unlock", fingers="ana").ok
            agent.run("secret", "put", "token", stdin=PASSWORD).ok
            assert agent.run("secret", "get", "token", fingers="ana").data == PASSWORD.encode()
            sign_in(agent).ok
            assert pay(agent).ok["outcome"] == "approved"
        finally:
            service.terminate()
            log = service.communicate()[1]
    assert (service.returncode, managed.backlog()) == (0, ["STOPPING=1"]), log
    assert agent.socket.is_socket(), "the socket is the manager's, and outlives the agent"


def test_a_socket_of_the_wrong_kind_is_named(folder):
    agent = Agent(folder)
    command = ["systemd-socket-activate", "--datagram", "--listen", agent.socket]
    command += [BIN / "thumblatchd", "--config", agent.configuration]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        service.stderr.readline()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as caller:
            caller.sendto(b"wake", str(agent.socket))
        assert "Unix stream socket" in service.communicate()[1]
    assert service.returncode == 2 and not agent.state.exists()


@pytest.mark.parametrize("anchor", ["tpm"])
def test_the_watchdog_is_not_fed_while_a_loop_is_stuck(managed):
    agent = managed.agent.start(environment=managed.environment | {"WATCHDOG_USEC": "1500000"})
    assert [managed.hear() for _ in range(3)] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1"]
    agent.tpm.process.send_signal(signal.SIGSTOP)
    seen = len(agent.log)
    setup = agent.begin("setup", "tess", new_pin="tess-pin-1")
    agent.wait_for_log("a loop does not answer: vault\n", after=seen)
    managed.backlog()
    managed.socket.settimeout(1.5)
    with pytest.raises(TimeoutError):
        managed.hear()
    managed.socket.settimeout(None)
    agent.tpm.process.send_signal(signal.SIGCONT)
    setup.finish().ok
    assert managed.hear() == "WATCHDOG=1"


def test_a_reload_keeps_the_session_the_prompt_and_the_login(managed, own_backend, peer):
    agent = managed.agent.start(environment=managed.environment).set_up()
    assert managed.hear() == "READY=1"
    agent.hire("ana")
    agent.run("unlock", fingers="ana").ok
    prompt = agent.begin("verify", "--reason", "Open the drawer")
    prompt.wait_for("touch")
    main = {"dialect": "webauthn", "url": own_backend.url, "rp_id": "localhost", "orders": "yes"}
    assert managed.reload(backend=main, lock={"prompt": "45s"}) == ""
    agent.reader.touch("ana")
    assert prompt.finish().ok["operator"] == "ana"
    assert sign_in(agent).events[0]["expires_in"] == 45

    assert "kept the old configuration" in managed.reload(lock={"idle": "soon"})
    waiting = managed.reload(lock={"idle": "1h"}, agent={"state_dir": agent.folder / "other"})
    assert waiting.endswith("needs a restart: state_dir") and not (agent.folder / "other").exists()
    assert pay(agent).ok["outcome"] == "approved"

    # The login is not offered to another server, and is back with its own.
    managed.reload(backend={"url": peer.url, "orders": "no"})
    assert standing(agent) == (False, False) and agent.run("token").code == "sign_in_required"
    assert peer.requests == []
    managed.reload(backend=main | {"push_url": own_backend.url + "/push"})
    assert pay(agent, id="second").ok["outcome"] == "approved"

    watcher = agent.watch()
    own_backend.command("device", "lock", agent.status()["vault"]["device"])
    watcher.wait_for("locked")
    agent.unlock("ana")
    managed.reload(lock={"max_session": "1ms"})
    assert watcher.wait_for("locked")["reason"] == "max_session"
    events = [entry["event"] for entry in agent.run("audit", "show").ok["entries"]]
    assert events.count("reloaded") == 5


def test_in_the_journal_entries_have_fields(as_root, folder):
    agent, run = Agent(folder), folder / "run"
    (run / "systemd" / "journal").mkdir(parents=True)
    private_run = ["unshare", "--mount", "sh", "-c", f'mount --bind {run} /run && exec "$@"', "sh"]
    if subprocess.run([*private_run, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    agent.configure(lock={"idel": "5m"})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal, open(folder / "stream", "w") as stream:
        journal.bind(str(run / "systemd" / "journal" / "socket"))
        status = os.fstat(stream.fileno())
        command = [*private_run, BIN / "thumblatchd", "--config", agent.configuration]
        for inode in (status.st_ino, status.st_ino + 1):
            environment = os.environ | {"JOURNAL_STREAM": f"{status.st_dev}:{inode}"}
            assert subprocess.run(command, stderr=stream, env=environment).returncode == 2
        fields = dict(line.split("=", 1) for line in journal.recv(4096).decode().splitlines())
    assert "idel" in fields["MESSAGE"]
    assert (fields["PRIORITY"], fields["THUMBLATCH_MODULE"]) == ("3", "thumblatchd")
    assert (folder / "stream").read_text() == f"error: {fields['MESSAGE']}\n"
