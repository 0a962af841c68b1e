"""A bus in an agent's own folder, with python-dbusmock standing in for logind and fprintd."""

import os
import subprocess
import time
from pathlib import Path

import pytest

# Debian's dbusmock is built for Debian's Python, not the tests' own.
MOCK = ["/usr/bin/python3", "-m", "dbusmock", "--system"]
LOGIND, MANAGER, FPRINTD = (
    "org.freedesktop.login1",
    "org.freedesktop.login1.Manager",
    "net.reactivated.Fprint",
)
CONFIGURATION = """<busconfig>
  <listen>{address}</listen>
  <servicedir>{services}</servicedir>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


def wait_until(condition):
    """For what no event announces."""
    while not (value := condition()):
        time.sleep(0.02)
    return value


class SystemBus:
    """Whoever has the bus start logind or fprintd on demand only makes the file `activated`."""

    def __init__(self, agent):
        if not Path("/usr/lib/python3/dist-packages/dbusmock").exists():
            pytest.skip("needs the packages python3-dbusmock and dbus-daemon")
        self.address = agent.environment["DBUS_SYSTEM_BUS_ADDRESS"]
        self.activated = agent.folder / "activated"
        self.configuration = agent.folder / "bus.conf"
        self.processes = {}
        services = agent.folder / "services"
        services.mkdir()
        for name in (LOGIND, FPRINTD):
            service = f"[D-BUS Service]\nName={name}\nExec=/usr/bin/touch {self.activated}\n"
            (services / f"{name}.service").write_text(service)
        self.configuration.write_text(CONFIGURATION.format(address=self.address, services=services))

    def start(self):
        command = ["dbus-daemon", "--config-file", self.configuration, "--nofork", "--print-address"]
        daemon = self.processes["bus"] = subprocess.Popen(command, stdout=subprocess.PIPE)
        with daemon.stdout:
            assert daemon.stdout.readline()
        return self

    def start_logind(self):
        self._mock(LOGIND, "--template", "logind")
        return self

    def start_fprintd(self):
        self._mock(FPRINTD, FPRINTD, "/net/reactivated/Fprint/Manager", f"{FPRINTD}.Manager")

    def _mock(self, name, *arguments):
        environment = os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": self.address}
        process = subprocess.Popen([*MOCK, *arguments], env=environment, stdout=subprocess.DEVNULL)
        self.processes[name] = process
        bus = "org.freedesktop.DBus"
        wait_until(lambda: "true" in self.call(bus, "/", f"{bus}.NameHasOwner", name) or process.poll())
        assert process.poll() is None

    def stop(self, *names):
        for name in names or reversed(list(self.processes)):
            process = self.processes.pop(name)
            process.terminate()
            process.wait()

    def call(self, name, path, method, *arguments):
        command = ["gdbus", "call", "--address", self.address, "-d", name, "-o", path, "-m", method]
        return subprocess.run([*command, *arguments], check=True, capture_output=True, text=True).stdout

    def logind(self, method, *arguments, path=""):
        return self.call(LOGIND, f"/org/freedesktop/login1{path}", f"org.freedesktop.{method}", *arguments)

    @property
    def delays_sleep(self):
        """Whether the agent holds an inhibitor. It never holds two for long, or one of another kind."""
        listed = self.logind("login1.Manager.ListInhibitors")
        assert (
            listed.count("'thumblatch'") == listed.count("('sleep', 'thumblatch'") == listed.count("'delay'")
        )
        return listed.count("'thumblatch'")

    def announce_sleep(self, is_starting):
        flag = f"[<{str(is_starting).lower()}>]"
        self.logind("DBus.Mock.EmitSignal", MANAGER, "PrepareForSleep", "b", flag)

    def sleep(self):
        """As logind does, it returns once the agent has let go of its inhibitor."""
        wait_until(lambda: self.delays_sleep == 1)
        self.announce_sleep(True)
        wait_until(lambda: not self.delays_sleep)

    def wake(self):
        self.announce_sleep(False)
        wait_until(lambda: self.delays_sleep == 1)


@pytest.fixture
def make_bus():
    buses = []

    def make(agent):
        buses.append(SystemBus(agent))
        return buses[-1]

    yield make
    for bus in buses:
        bus.stop()
        assert not bus.activated.exists(), "a service was started by asking about it"
