"""Bare libfprint, as a baseline and as the source of minutiae."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .processes import ROOT, child

# libfprint takes a reader that has been armed for three minutes to be too hot. A new process starts cold.
SECONDS_UNTIL_RESTART: int = 120


class Libfprint:
    """bench_libfprint.c, running. Its fingers are numbered as they were enrolled."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        folder.mkdir()
        flags: list[str] = subprocess.check_output(
            ["pkg-config", "--cflags", "--libs", "libfprint-2"], text=True
        ).split()
        self.folder: Path = folder
        source: Path = ROOT / "scripts/lib/bench_libfprint.c"
        subprocess.run(["gcc", "-O2", "-Wall", "-Werror", "-o", folder / "bare", source, *flags], check=True)
        self.running: ExitStack = stack.enter_context(ExitStack())
        # In Base64, as fprintd stores them.
        self.prints: list[str] = []
        self.restart([])

    def restart(self, prints: list[str]) -> None:
        self.running.close()
        variables: dict[str, str] = {
            "FP_DRIVERS_WHITELIST": "virtual_image",
            "FP_DRIVERS_ALLOWLIST": "virtual_image",
            "FP_VIRTUAL_IMAGE": str(self.folder / "reader.sock"),
        }
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process: Any = child(self.running, [str(self.folder / "bare")], variables, **pipes)
        self.started: float = time.monotonic()
        self.disarm()
        self.sensor: socket.socket = self.running.enter_context(socket.socket(socket.AF_UNIX))
        self.sensor.connect(variables["FP_VIRTUAL_IMAGE"])
        self.prints = prints
        for saved in prints:
            self._tell(f"load {saved}")
            self.disarm()

    def enroll(self, frames: Iterable[bytes]) -> None:
        self._stay_cool()
        self._tell("enroll")
        for frame in frames:
            self._await("armed")
            self.sensor.sendall(frame)
        self.disarm()
        self._tell(f"save {len(self.prints)}")
        self.prints.append(self.process.stdout.readline().strip())
        self.disarm()

    def arm(self, command: str) -> None:
        self._stay_cool()
        self._tell(command)
        self._await("armed")

    def touch(self, frame: bytes) -> int:
        """The finger's number, or -1."""
        self.sensor.sendall(frame)
        return int(self.process.stdout.readline())

    def disarm(self) -> None:
        self._await("done")

    def minutiae(self, frame: bytes) -> str:
        """The x, y and angle of each, with spaces between."""
        self.arm("minutiae")
        self.sensor.sendall(frame)
        found: str = self.process.stdout.readline().strip()
        self.disarm()
        return found

    def matches(self, frame: bytes) -> list[int]:
        """Every finger that libfprint takes the touch for."""
        found: list[int] = [-1]
        while found[-1] + 1 < len(self.prints):
            self.arm(f"identify {len(self.prints)} {found[-1] + 1}")
            finger: int = self.touch(frame)
            self.disarm()
            if finger < 0:
                break
            found.append(finger)
        return found[1:]

    def _stay_cool(self) -> None:
        if time.monotonic() - self.started > SECONDS_UNTIL_RESTART:
            self.restart(self.prints)

    def _tell(self, command: str) -> None:
        os.write(self.process.stdin.fileno(), f"{command}\n".encode())

    def _await(self, word: str) -> None:
        while (line := self.process.stdout.readline()) != f"{word}\n":
            if not line:
                sys.exit("Bare libfprint has ended.")
