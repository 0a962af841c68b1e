"""libfprint's virtual readers, played from outside the agent."""

import socket
import struct
import subprocess
from pathlib import Path

from PIL import Image

from support.programs import BIN


class Reader:
    def __init__(self, folder):
        self.path = folder / "reader.sock"
        self.enrolled = set()

    def power_on(self):
        pass

    @property
    def is_open(self):
        """The driver listens only while the device is open."""
        with socket.socket(socket.AF_UNIX) as connection:
            return connection.connect_ex(str(self.path)) == 0


class NoReader(Reader):
    environment = {"FP_DRIVERS_WHITELIST": "virtual_image"}


class ChipReader(Reader):
    """A match-on-chip reader. A finger is any word."""

    def __init__(self, folder):
        super().__init__(folder)
        self.environment = {
            "FP_VIRTUAL_DEVICE_STORAGE": str(self.path),
            "FP_DRIVERS_WHITELIST": "virtual_device_storage",
        }

    def power_on(self):
        """The virtual chip lives in the reader's process, so it forgets what a real one keeps."""
        for finger in self.enrolled:
            self.command(f"INSERT {finger}")

    def command(self, text):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.path))
            connection.sendall(text.encode())
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile().read() if text == "LIST" else connection.recv(1)

    def touch(self, finger):
        self.command(f"SCAN {finger}")

    def fault(self, code):
        self.command(f"ERROR {code}")

    def unplug(self):
        self.command("UNPLUG")


class VerifyOnlyReader(ChipReader):
    """It compares a touch with one finger at a time, and stores none."""

    def __init__(self, folder):
        super().__init__(folder)
        self.environment = {"FP_VIRTUAL_DEVICE": str(self.path), "FP_DRIVERS_WHITELIST": "virtual_device"}

    def power_on(self):
        pass


class ImageReader(Reader):
    """An image reader. A finger is the path of a picture, or the name of a synthetic finger."""

    def __init__(self, folder):
        super().__init__(folder)
        self.agent_socket = folder / "agent.sock"
        self.environment = {"FP_VIRTUAL_IMAGE": str(self.path), "FP_DRIVERS_WHITELIST": "virtual_image"}

    def send(self, frame):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.path))
            connection.sendall(frame)

    def touch(self, finger):
        if isinstance(finger, Path):
            with Image.open(finger) as image:
                self.send(struct.pack("=ii", *image.size) + image.convert("L").tobytes())
        else:
            command = [BIN / "thumblatch", "--socket", self.agent_socket, "simulate", "touch", finger]
            subprocess.run(command, check=True, capture_output=True)

    def smudge(self):
        """A touch in which libfprint finds no ridges."""
        self.send(struct.pack("=ii", 256, 320) + b"\xff" * 256 * 320)

    def poor_scan(self, code):
        self.send(struct.pack("=ii", -1, code))

    def fault(self, code):
        self.send(struct.pack("=ii", -2, code))

    def unplug(self):
        self.send(struct.pack("=ii", -5, 0))


class ShutReader(ChipReader):
    """It cannot be opened until `let_open`, since its socket has no folder."""

    def __init__(self, folder):
        super().__init__(folder / "later")

    def let_open(self):
        self.path.parent.mkdir()

    def power_on(self):
        pass
