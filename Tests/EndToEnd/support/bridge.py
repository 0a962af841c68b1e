"""The built bridge before an agent, and plain HTTP to it."""

import base64
import http.client
import json
import os
import subprocess

import pytest

from support.agent import APPS, Outcome

ORIGIN = "https://till.test"
BRIDGE_USER = (61040, APPS)


class Reply(Outcome):
    """One call through the bridge. Its connection stays open until the end is read, or `hang_up`."""

    def __init__(self, connection, method=""):
        self.connection, self.method = connection, method
        self.response = connection.getresponse()
        self.events = []
        super().__init__()

    def __repr__(self):
        return f"{self.method} {self.response.status}: {self.events} {self._result or self._error}"

    @property
    def http(self):
        """A call that began with 200 may still fail, so only a refusal tells the test how it ended."""
        self.examined |= self.response.status != 200
        return self.response.status

    def wait_for(self, kind):
        """With no kind, for the end."""
        for line in self.response:
            message = json.loads(line)
            members = message["parameters"]
            if message.get("continues"):
                self.events.append(members)
                if members["event"] == kind:
                    return members
            elif "error" in message:
                self._status, self._error = 1, members
            else:
                self._status, self._result = 0, members
        assert kind is None, f"no {kind} event in {self}"
        self.hang_up()
        return self

    def finish(self):
        return self.wait_for(None)

    def hang_up(self):
        self.response.close()
        self.connection.close()


def handing_over(sockets):
    """What goes before a command to give it these sockets, as a socket unit does."""
    copies = " ".join(f"{200 + place}<&{each.fileno()}" for place, each in enumerate(sockets))
    moves = " ".join(f"{3 + place}<&{200 + place}-" for place in range(len(sockets)))
    script = f'exec {copies} {moves}; LISTEN_PID=$$ LISTEN_FDS={len(sockets)} exec "$0" "$@"'
    return ["bash", "-c", script] if sockets else []


class Bridge:
    """On a free port, or the sockets in `held`. `user` is a Unix user's id and then their groups'."""

    def __init__(self, agent, origins=ORIGIN, user=None, held=()):
        self.folder = agent.folder / f"bridge-{user and user[0]}"
        self.folder.mkdir(exist_ok=True)
        identity = {}
        if user:
            os.chown(self.folder, user[0], user[0])
            identity = {"user": user[0], "group": user[0], "extra_groups": user[1:]}
        self.process = subprocess.Popen(
            [*handing_over(held), agent.command_line(user), "--socket", agent.socket, "bridge"]
            + ([] if held else ["--listen", "127.0.0.1:0"])
            + ["--origin", origins, "--token-file", self.folder / "token"]
            + ["--metrics-token-file", self.folder / "metrics-token"],
            stderr=subprocess.PIPE,
            text=True,
            pass_fds=[each.fileno() for each in held],
            **identity,
        )
        self.log = ""
        while "listening on" not in self.log:
            line = self.process.stderr.readline()
            assert line, self.log
            self.log += line
        self.url = self.log.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.token = (self.folder / "token").read_text().strip()
        self.metrics_token = (self.folder / "metrics-token").read_text().strip()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.log += self.process.communicate()[1]
        assert self.process.returncode == 0, self.log

    def send(self, verb, path, body=None, **changed):
        """With a page's headers, but for those that are `changed`. None leaves one out."""
        headers = {"Origin": ORIGIN, "Authorization": f"Bearer {self.token}"} | changed
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(verb, path, body, {name: value for name, value in headers.items() if value})
        return connection

    def get(self, path, **changed):
        return self.send("GET", path, **changed).getresponse()

    def begin(self, method, **parameters):
        body = json.dumps(parameters, default=lambda data: base64.b64encode(data).decode())
        return Reply(self.send("POST", f"/v1/{method}", body), method)

    def ask(self, method, **parameters):
        return self.begin(method, **parameters).finish()


@pytest.fixture
def make_bridge(make_agent):
    """Starts bridges, which must end cleanly and log no token."""
    bridges = []

    def make(agent, **options):
        bridges.append(Bridge(agent, **options))
        return bridges[-1]

    yield make
    for bridge in bridges:
        bridge.stop()
        assert bridge.token not in bridge.log
