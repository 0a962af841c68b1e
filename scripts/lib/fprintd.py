"""Debian's fprintd, which scripts/bench holds the agent against."""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from jeepney import (  # type: ignore[import-untyped]
    DBusAddress,
    HeaderFields,
    MatchRule,
    message_bus,
    new_method_call,
)
from jeepney.io.blocking import open_dbus_connection  # type: ignore[import-untyped]
from jeepney.wrappers import unwrap_msg  # type: ignore[import-untyped]

from .fingers import Finger
from .processes import child, serving

SERVICE: str = "net.reactivated.Fprint"
SLOTS: list[str] = [
    f"{hand}-{finger}"
    for hand in ("left", "right")
    for finger in ("thumb", "index-finger", "middle-finger", "ring-finger", "little-finger")
]
BUS: str = """<busconfig><listen>unix:path={}</listen><policy context="default"><allow user="*"/>
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


class Fprintd:
    """With a bus and a polkitd of its own. polkit says yes to root."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        folder.mkdir()
        self.folder: Path = folder
        (folder / "bus.conf").write_text(BUS.format(folder / "bus"))
        daemon: list[str] = ["dbus-daemon", "--nofork", f"--config-file={folder}/bus.conf"]
        self.companions: list[int] = [stack.enter_context(serving(daemon, folder / "bus"))]
        self.variables: dict[str, str] = {"DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/bus"}
        self.bus: Any = stack.enter_context(open_dbus_connection(f"unix:path={folder}/bus"))
        self.bus.send_and_get_reply(message_bus.AddMatch(MatchRule(type="signal")))
        self.signals: Any = stack.enter_context(self.bus.filter(MatchRule(type="signal"), bufsize=64))
        polkit: list[str] = ["/usr/lib/polkit-1/polkitd", "--no-debug"]
        self.companions.append(child(stack, polkit, self.variables).pid)
        self._await_owner("org.freedesktop.PolicyKit1", True)

    @contextmanager
    def running(self, driver: str = "virtual_image") -> Iterator[int]:
        """The block begins when it has named its reader. Yields its process id."""
        variables: dict[str, str] = self.variables | {
            "STATE_DIRECTORY": str(self.folder / "state"),
            "FP_DRIVERS_WHITELIST": driver,
            "FP_DRIVERS_ALLOWLIST": driver,
            f"FP_{driver.upper()}": str(self.folder / "reader.sock"),
        }
        with ExitStack() as stack:
            process: Any = child(stack, ["/usr/libexec/fprintd", "--no-timeout"], variables)
            self._await_owner(SERVICE, True)
            self.device: Any = DBusAddress("/net/reactivated/Fprint/Manager", SERVICE, f"{SERVICE}.Manager")
            self.device = DBusAddress(self._call("GetDefaultDevice")[0], SERVICE, f"{SERVICE}.Device")
            yield process.pid
        self._await_owner(SERVICE, False)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._call("Claim", "root")
        with socket.socket(socket.AF_UNIX) as self.sensor:
            self.sensor.connect(str(self.folder / "reader.sock"))
            yield
            self._call("Release")

    def enroll(self, slot: int, finger: Finger) -> None:
        self._call("EnrollStart", SLOTS[slot])
        # The first touch only looks for a duplicate.
        for frame in [finger.enrolling[0], *finger.enrolling]:
            status: str | None = None
            while status is None:
                # It does not say when it has armed again, and a touch before that is lost.
                time.sleep(0.2)
                self.sensor.sendall(frame)
                with suppress(TimeoutError):
                    status = self._await("EnrollStatus", 5)[0]
        while status == "enroll-stage-passed":
            status = self._await("EnrollStatus")[0]
        if status != "enroll-completed":
            sys.exit(f"fprintd did not enroll a finger: {status}")
        self._call("EnrollStop")

    def arm(self, slot: int | None) -> None:
        """None searches them all."""
        self.signals.clear()
        self._call("VerifyStart", "any" if slot is None else SLOTS[slot])
        while self._await("PropertiesChanged")[1].get("finger-needed") != ("b", True):
            pass

    def touch(self, frame: bytes) -> bool:
        self.sensor.sendall(frame)
        return bool(self._await("VerifyStatus")[0] == "verify-match")

    def disarm(self) -> None:
        self._call("VerifyStop")

    def _call(self, method: str, *text: str) -> Any:
        message: Any = new_method_call(self.device, method, "s" * len(text) or None, text)
        return unwrap_msg(self.bus.send_and_get_reply(message))

    def _await(self, member: str, timeout: float = 60) -> Any:
        while True:
            signal: Any = self.bus.recv_until_filtered(self.signals, timeout=timeout)
            if signal.header.fields[HeaderFields.member] == member:
                return signal.body

    def _await_owner(self, name: str, is_owned: bool) -> None:
        while (change := self._await("NameOwnerChanged"))[0] != name or bool(change[2]) != is_owned:
            pass
