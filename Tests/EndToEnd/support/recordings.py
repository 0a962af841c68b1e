"""Real readers, played from libfprint's USB recordings to its real drivers in the reader's process.

umockdev puts the device on the bus, but can only replay a recording from start to end. So the transfers come
here instead (see usb.c), where each command gets the replies that were recorded for it, and a finger comes
only when the test says so. Replies that no recording has are in each model's `invented`.
"""

import contextlib
import math
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import threading
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest

from support.preload import build_library
from support.programs import public_data

# libusb's statuses of a transfer, and its error for a missing permission.
COMPLETED, TIMED_OUT, CANCELLED, ACCESS_DENIED = 0, 2, 3, -3
HEADER, CANCEL, OPEN = struct.Struct("=Qii"), -1, -2


@dataclass
class Exchange:
    """A command, which for a control transfer begins with its setup, and what came in until the next."""

    command: bytes
    replies: list[tuple[int, bytes]] = field(default_factory=list)


def read_exchanges(folder):
    """From a pcapng file of usbmon's packets."""
    address = int(re.search(r"DEVNUM=(\d+)", (folder / "device").read_text())[1])
    capture, offset, submitted, exchanges = (folder / "capture.pcapng").read_bytes(), 0, {}, []
    while offset < len(capture):
        kind, size = struct.unpack_from("<II", capture, offset)
        block, offset = capture[offset : offset + size], offset + size
        if kind != 6:
            continue
        packet = block[28 : 28 + struct.unpack_from("<I", block, 20)[0]]
        urb, event, transfer_type, endpoint, device, status = struct.unpack_from("<QcBBB16xi", packet)
        if device != address:
            continue
        is_control = transfer_type == 2
        if event == b"S":
            submitted[urb] = (packet[40:48] if is_control else b"") + packet[64:]
        elif urb in submitted and status == 0:
            if is_control or endpoint < 0x80:
                exchanges.append(Exchange(submitted[urb]))
            if endpoint >= 0x80:
                exchanges[-1].replies.append((0 if is_control else endpoint, packet[64:]))
    return exchanges


@dataclass
class Model:
    """How to find one's way in a recording."""

    folder: str
    # The part of a command that says which one it is.
    name_of: Callable[[bytes], bytes]
    # Whether a reply says that a finger has come, or has gone. It is also given the next exchange.
    is_touch: Callable[[int, bytes, Exchange], bool]
    is_lift: Callable[[int, bytes, Exchange], bool] = lambda *_: False
    # The command that stores a finger on a chip. The recording before it is of an empty chip.
    stores: bytes | None = None
    # A driver that polls gets these replies to this command while no finger is down.
    polling: tuple[bytes, list[tuple[int, bytes]]] | None = None
    invented: dict[bytes, list[tuple[int, bytes]]] = field(default_factory=dict)
    # Fits a reply to the last command.
    adapt: Callable[[bytes, bytes], bytes] = lambda reply, command: reply
    rearrange: Callable[[list[Exchange]], None] = lambda _: None
    finger: int = 0

    @property
    def driver(self):
        return self.folder.split("-")[0]


def synaptics_reports(finger):
    """Its interrupt says only that there is news, which the next exchange fetches."""
    return lambda endpoint, _, following: endpoint == 0x83 and (0x81, finger) in following.replies


def put_verdict_before_lift(exchanges):
    """The recorded finger was lifted before the verdict, and the tests need one that stays down."""
    place = next(
        place
        for place, one in enumerate(exchanges)
        if one.replies[:1] and one.replies[0][1][2:5] == h("fe0568")
    )
    lift, verdict = exchanges[place - 1].replies, exchanges[place].replies
    lift[0], verdict[0] = verdict[0], lift[0]


def keep_first_finger(exchanges):
    """egismoc's recording goes on to enroll a second."""
    enrollments = [place for place, one in enumerate(exchanges) if one.command[14:18] == h("50170100")]
    del exchanges[enrollments[1] :]


def draw_finger(width, height):
    """Rings of ridges, with a minutia wherever the phase winds round a point."""
    chance = random.Random(1)
    points = [
        (x + chance.uniform(-9, 9), y + chance.uniform(-9, 9), chance.choice([-1, 1]))
        for x in range(36, width - 20, 36)
        for y in range(40, height - 20, 38)
    ]

    def phase(x, y):
        return 0.68 * math.hypot(x - 60, y - 150) + sum(
            sign * math.atan2(y - b, x - a) for a, b, sign in points
        )

    return bytes(round(128 + 100 * math.cos(phase(x, y))) for y in range(height) for x in range(width))


def put_finger_in_frames(exchanges):
    """upektc_img's recording is of the side of a finger, which has too few minutiae to enroll."""
    pixels = draw_finger(144, 384)
    for exchange in exchanges:
        frame = b"".join(reply for _, reply in exchange.replies)
        if len(exchange.replies) == 2 and frame.startswith(b"Ciao\0"):
            start, end = 18 if frame[7] == 0x2C else 8, len(frame) - (6 if frame[7] == 0x20 else 2)
            frame, pixels = frame[:start] + pixels[: end - start] + frame[end:], pixels[end - start :]
            exchange.replies = [(0x81, frame[:64]), (0x81, frame[64:])]


def goodix_packet(command, body):
    packet = command + struct.pack("<2xH2x", len(body) + 4) + body
    return 0x83, packet + struct.pack("<I", zlib.crc32(packet))


def with_sequence_number(reply, command):
    return reply[:3] + command[2:3] + reply[4:] if reply[2:3] == b"\xfe" and reply[3] else reply


h = bytes.fromhex
MODELS = {
    model.driver: model
    for model in [
        Model(
            "uru4000-4500",
            name_of=lambda command: command[:4] + (command[8:9] if command[2] in h("074e") else b""),
            is_touch=lambda endpoint, reply, _: (endpoint, reply[:2]) == (0x81, h("0101")),
            is_lift=lambda endpoint, reply, _: (endpoint, reply[:2]) == (0x81, h("0200")),
        ),
        Model(
            "upektc_img",
            name_of=lambda command: command[:5] + command[6:8],
            is_touch=lambda *_: False,
            polling=(b"Ciao\x09\0\x91", [(0x81, b"Ciao" + h("080000a1a9"))]),
            rearrange=put_finger_in_frames,
        ),
        Model(
            "goodixmoc",
            name_of=lambda command: command[:2],
            is_touch=lambda _, reply, __: reply.startswith(h("a2")),
            stores=h("a400"),
            # From libfprint 1.94.6 on, an enrollment begins by asking for the new record's id.
            invented={h("a100"): [goodix_packet(h("aa00"), h("00a1")), goodix_packet(h("a100"), bytes(33))]},
        ),
        Model(
            "fpcmoc",
            name_of=lambda command: command[:4],
            is_touch=lambda endpoint, reply, _: endpoint == 0x81 and reply.startswith(h("06")),
            stores=h("c0610000"),
        ),
        Model(
            "elanmoc",
            name_of=lambda command: command[:3],
            is_touch=lambda endpoint, *_: endpoint == 0x84,
            stores=h("40ff11"),
        ),
        Model(
            "synaptics",
            name_of=lambda command: command[:1] + command[3:4],
            is_touch=synaptics_reports(h("0000fe00910101")),
            is_lift=synaptics_reports(h("0000fe00910100")),
            invented={h("a741"): [(0x81, h("0000fe014200"))]},
            adapt=with_sequence_number,
            rearrange=put_verdict_before_lift,
        ),
        Model(
            "focaltech_moc",
            name_of=lambda command: command[3:5] if command[3] == 0xAF else command[3:4],
            is_touch=lambda *_: False,
            stores=h("a3"),
            polling=(h("80"), [(0x81, h("02000204000600"))]),
        ),
        Model(
            "realtek",
            name_of=lambda command: command[:2],
            is_touch=lambda *_: False,
            stores=h("4650"),
            invented={h("0507"): [(0x82, bytes(5))]},
            polling=(h("4506"), [(0x82, h("0100000000")), (0x82, h("0000000000"))]),
        ),
        Model(
            "egismoc",
            name_of=lambda command: command[14:17] if command.startswith(b"EGIS") else command[:8],
            is_touch=lambda endpoint, *_: endpoint == 0x83,
            stores=h("501603"),
            rearrange=keep_first_finger,
            finger=2,
        ),
    ]
}


class RecordedReader:
    """One of `MODELS`, plugged into `agent` from its next start on."""

    def __init__(self, agent, driver):
        if not shutil.which("umockdev-run"):
            pytest.skip("needs the package umockdev")
        self.model = MODELS[driver]
        folder = public_data(f"usb/{self.model.folder}")
        self.exchanges = read_exchanges(folder)
        self.model.rearrange(self.exchanges)
        if polling := self.model.polling:
            self.exchanges = [
                one for one in self.exchanges if (self.model.name_of(one.command), one.replies) != polling
            ]
        self.names = [self.model.name_of(one.command) for one in self.exchanges]
        self.stored_at = self.names.index(self.model.stores) + 1 if self.model.stores else 0
        self.enrolled = set()
        # The names of the commands so far, and the replies that the test wants in place of the recorded ones.
        self.heard, self.overrides = [], {}
        self.is_permitted, self.holds_finger, self.processes = True, False, 0
        self.position, self.command, self.replies, self.waiting = 0, b"", [], []
        self.is_touched = self.is_repeating = self.is_resting = self.is_silent = self.is_paused = False
        self.changed, self.connection = threading.Condition(), None

        self.listener = socket.create_server(str(agent.folder / "usb.sock"), family=socket.AF_UNIX)
        threading.Thread(target=self._serve, daemon=True).start()
        self.bus = subprocess.Popen(
            ["umockdev-run", "-d", folder / "device", "--", "sh", "-c", "echo $UMOCKDEV_DIR; read -r _"],
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        devices = self.bus.stdout.readline().strip()
        libraries = [build_library(agent, "usb"), build_library(agent, "widen"), "libumockdev-preload.so.0"]
        self.environment = {
            "LD_PRELOAD": ":".join(libraries),
            "UMOCKDEV_DIR": devices,
            "OPEN_FOLDER": devices,
            "USB_PLAYER": self.listener.getsockname(),
            "RECORDED_FINGER": str(self.model.finger),
            "FP_DEVICE_EMULATION": "1",
            "FP_DRIVERS_WHITELIST": driver,
        }
        agent.reader = self

    def power_on(self):
        pass

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.bus.communicate()

    def touch(self, _finger=None):
        """The recorded finger comes, and goes once it has been read."""
        self._set(is_touched=True)

    def keep_touching(self):
        """It comes and goes as often as the reader asks, until `lift`."""
        self._set(is_repeating=True)

    def rest(self):
        """The recorded finger comes and stays."""
        self._set(is_resting=True)

    def lift(self):
        self._set(is_resting=False, is_touched=False, is_repeating=False)

    @contextlib.contextmanager
    def paused(self):
        """No reply comes meanwhile."""
        self._set(is_paused=True)
        yield
        self._set(is_paused=False)

    def wait_until_told(self, is_wanted, after=0):
        with self.changed:
            self.changed.wait_for(lambda: any(map(is_wanted, self.heard[after:])))

    def fall_silent(self):
        """Every transfer times out until the reader is next opened."""
        self._set(is_silent=True)

    def time_out_once(self):
        with self.changed:
            self.changed.wait_for(lambda: self.waiting)
            self._complete(self.waiting.pop()[0], TIMED_OUT)

    def wait_until_armed(self):
        """Some drivers say that they are, or say nothing, before the reader has been told."""
        with self.changed:
            self.changed.wait_for(self._is_armed)

    def _is_armed(self):
        if self.model.polling:
            return self.heard[-1:] == [self.model.polling[0]]
        return self.waiting and any(kind == "touch" for _, _, kind in self.replies)

    def _set(self, **state):
        with self.changed:
            vars(self).update(state)
            self._deliver()
            self.changed.notify_all()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                with connection, connection.makefile("rb") as stream, contextlib.suppress(ConnectionError):
                    self._set(connection=connection, waiting=[], processes=self.processes + 1)
                    connection.sendall(struct.pack("=i", 0 if self.is_permitted else ACCESS_DENIED))
                    while header := stream.read(HEADER.size):
                        transfer, code, length = HEADER.unpack(header)
                        self._take(transfer, code, stream.read(length))

    def _take(self, transfer, code, data):
        if self.model.polling and self._is_armed():
            # The real reader's pace.
            time.sleep(0.005)
        with self.changed:
            if code == OPEN:
                self.position, self.replies, self.is_silent = 0, [], False
            elif code == CANCEL:
                for entry in [entry for entry in self.waiting if entry[0] == transfer]:
                    self.waiting.remove(entry)
                    self._complete(transfer, CANCELLED)
            elif self.is_silent:
                self._complete(transfer, TIMED_OUT)
            elif code >= 0x80:
                self.waiting.append((transfer, code, len(data)))
            elif code == 0 and data[0] & 0x80:
                self._obey(data[:8])
                self.waiting.append((transfer, 0, len(data) - 8))
            else:
                self._obey(data)
                self._complete(transfer, COMPLETED, data[8:] if code == 0 else data)
            self._deliver()
            self.changed.notify_all()

    def _obey(self, command):
        model, name = self.model, self.model.name_of(command)
        self.heard.append(name)
        self.command = command if len(command) > 1 else self.command
        invented = model.invented | self.overrides
        if model.polling and name == model.polling[0]:
            if not self._may_pass("touch"):
                invented[name] = model.polling[1]
            self.is_touched = False
        if name in invented or name not in self.names:
            self.replies = [(endpoint, reply, None) for endpoint, reply in invented.get(name, [])]
            return

        def distance(place):
            """The next use of the command with the chip as full as it is now, or else the last before."""
            is_of_other_chip = model.stores and (place >= self.stored_at) != self.holds_finger
            return bool(is_of_other_chip), place < self.position, abs(place - self.position)

        place = min((place for place, other in enumerate(self.names) if other == name), key=distance)
        self.position, self.holds_finger = place + 1, self.holds_finger or name == model.stores
        following = self.exchanges[self.position % len(self.exchanges)]
        self.replies = []
        for endpoint, reply in self.exchanges[place].replies:
            facts = endpoint, reply, following
            kind = "touch" if model.is_touch(*facts) else "lift" if model.is_lift(*facts) else None
            self.replies.append((endpoint, reply, kind))

    def _deliver(self):
        for entry in list(self.waiting):
            transfer, endpoint, room = entry
            reply = next((reply for reply in self.replies if reply[0] == endpoint), None)
            if self.is_silent:
                self._complete(transfer, TIMED_OUT)
            elif reply is None or self.is_paused or not self._may_pass(reply[2]):
                continue
            else:
                self.replies.remove(reply)
                self.is_touched &= reply[2] != "touch"
                self._complete(transfer, COMPLETED, self.model.adapt(reply[1], self.command)[:room])
            self.waiting.remove(entry)

    def _may_pass(self, kind):
        is_down = self.is_touched or self.is_repeating or self.is_resting
        return {"touch": is_down, "lift": not self.is_resting, None: True}[kind]

    def _complete(self, transfer, status, data=b""):
        with contextlib.suppress(OSError):
            self.connection.sendall(HEADER.pack(transfer, status, len(data)) + data)
