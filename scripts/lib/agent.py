"""A benchmark's own agent, with a simulated reader and TPM, and a plain Varlink client for it."""

import json
import socket
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from .processes import serving, software_tpm

PIN: str = "benchmark-pin"
TECHNICIAN: str = "tess"

Members = dict[str, Any]


class CallFailed(Exception):
    def __init__(self, error: Members) -> None:
        super().__init__(error)
        self.error: Members = error


class Connection:
    def __init__(self, path: Path) -> None:
        self.unread: bytes = b""
        self.socket: socket.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))

    def close(self) -> None:
        self.socket.close()

    def send(self, method: str, more: bool, **parameters: object) -> None:
        message: object = {"method": f"org.thumblatch.agent.{method}", "parameters": parameters, "more": more}
        self.socket.sendall(json.dumps(message).encode() + b"\0")

    def receive(self) -> tuple[Members, bool]:
        """A reply's members, and whether more replies follow."""
        while b"\0" not in self.unread:
            self.unread += self.socket.recv(1 << 20) or sys.exit("The agent went away.")
        text, self.unread = self.unread.split(b"\0", 1)
        reply: Members = json.loads(text)
        if "error" in reply:
            raise CallFailed(reply["parameters"])
        return reply["parameters"], bool(reply.get("continues"))

    def call(self, method: str, **parameters: object) -> Members:
        self.send(method, False, **parameters)
        return self.receive()[0]

    def follow(self, *events: str) -> tuple[str, Members]:
        """Reads on to one of these events, or to the call's result, whose name is empty."""
        while True:
            members, continues = self.receive()
            if not continues:
                return "", members
            if members["event"] in events:
                return members["event"], members

    def prompt(self, method: str, **parameters: object) -> Members:
        """Returns the event that asks for a touch."""
        self.send(method, True, **parameters)
        name, event = self.follow("touch")
        return event if name else sys.exit(f"{method} asked for no touch.")


def flood(method: str, parameters: dict[str, str], path: Path) -> None:
    """Repeats one call on 16 connections, without end."""
    clients: list[Connection] = [Connection(path) for _ in range(16)]
    while True:
        for client in clients:
            client.send(method, False, **parameters)
        for client in clients:
            with suppress(CallFailed):
                client.receive()


class Agent:
    """It starts unlocked by its technician. A touch is a name on a match-on-chip reader, and else a frame."""

    def __init__(
        self,
        stack: ExitStack,
        program: Path,
        folder: Path,
        anchor: str = "file",
        *,
        takes_images: bool = False,
        settings: str = "",
    ) -> None:
        folder.mkdir(mode=0o700)
        tcti: str = (
            stack.enter_context(software_tpm(folder / "tpm"))
            if anchor == "tpm"
            else f"swtpm:path={folder}/none"
        )
        self.path: Path = folder / "agent.sock"
        self.reader: str = str(folder / "reader.sock")
        self.bus: str = f"unix:path={folder}/no-bus"
        self.takes_images: bool = takes_images
        configuration: Path = folder / "thumblatch.conf"
        configuration.touch(mode=0o600)
        configuration.write_text(
            f"[agent]\nsocket = {self.path}\nstate_dir = {folder}/state\n"
            f"[vault]\nanchor = {anchor}\ntcti = {tcti}\n"
            f"[lock]\nidle = 1h\n[reader]\nallow_virtual = yes\n{settings}"
        )
        self.command: list[str] = [str(program), "--config", str(configuration)]
        self.running: ExitStack = stack.enter_context(ExitStack())
        self.start()
        self.client.call("Setup", name=TECHNICIAN, new_pin=PIN)
        self.unlock_by_pin()

    def start(self, **variables: str) -> None:
        driver: str = "virtual_image" if self.takes_images else "virtual_device_storage"
        variables |= {
            "FP_DRIVERS_WHITELIST": driver,
            f"FP_{driver.upper()}": self.reader,
            "DBUS_SYSTEM_BUS_ADDRESS": self.bus,
        }
        self.process: int = self.running.enter_context(serving(self.command, self.path, **variables))
        self.client: Connection = self.connect()
        self.sensor: socket.socket | None = None

    def stop(self) -> None:
        self.running.close()

    def connect(self) -> Connection:
        return self.running.enter_context(closing(Connection(self.path)))

    def unlock_by_pin(self) -> None:
        self.client.call("Unlock", name=TECHNICIAN, pin=PIN)

    def tell_chip(self, command: bytes) -> None:
        with socket.socket(socket.AF_UNIX) as reader:
            reader.connect(self.reader)
            reader.sendall(command)

    def touch(self, finger: bytes = b"thumb") -> None:
        if not self.takes_images:
            return self.tell_chip(b"SCAN " + finger)
        if self.sensor is None:
            self.sensor = self.running.enter_context(socket.socket(socket.AF_UNIX))
            self.sensor.connect(self.reader)
        self.sensor.sendall(finger)

    def answer(self, finger: bytes = b"thumb") -> Members:
        """Gives the open prompt its one touch, and returns the call's result."""
        self.touch(finger)
        name, result = self.client.follow("touch")
        return sys.exit("The agent wanted a second touch.") if name else result

    def enroll(self, name: str, finger: str, touches: Iterable[bytes]) -> None:
        self.client.prompt("Enroll", name=name, finger=finger, consent=True)
        for touch in touches:
            self.touch(touch)
            if not self.client.follow("touch")[0]:
                return
        sys.exit(f"The enrollment of {name} wanted more touches.")

    def abandon(self, prompt: str) -> None:
        """Ends the client's call that waits in this prompt."""
        with closing(Connection(self.path)) as other, suppress(CallFailed):
            other.call("CancelPrompt", id=prompt)
        with suppress(CallFailed):
            self.client.follow()

    def identify(self, frame: bytes) -> str | None:
        """Whom one touch unlocks the device for, if anyone."""
        prompt: str = self.client.prompt("Unlock")["id"]
        self.touch(frame)
        event, result = self.client.follow("miss", "retry")
        if not event:
            return str(result["operator"])
        self.abandon(prompt)
        # An unlock clears the miss, so that no wait builds up.
        self.unlock_by_pin()
        return None
