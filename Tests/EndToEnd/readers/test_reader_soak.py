"""Unplugs, faults, sleeps and kills of libfprint's process leave a working reader, and nothing behind.

A longer run: THUMBLATCH_SOAK=200 pytest -s readers/test_reader_soak.py
"""

import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.preload import Heap
from support.readers import ChipReader, ImageReader

pytest_plugins = ["support.system_bus"]

CYCLES = int(os.environ.get("THUMBLATCH_SOAK", "8"))
MISHAPS, MOMENTS = ["unplug", "fault", "sleep", "kill"], ["idle", "arming", "armed", "touched"]


class Kiosk:
    """Follows one watch, since a call's own events say nothing of the time between prompts."""

    def __init__(self, agent, bus):
        self.agent, self.bus, self.watcher = agent, bus, agent.watch()
        self.call = None

    def prompt(self):
        self.call = self.call or self.agent.begin("unlock", "ana", "--timeout", "2m")

    def play(self, action):
        """The reader may have closed since it asked."""
        with contextlib.suppress(ConnectionError, FileNotFoundError, subprocess.CalledProcessError):
            action()

    def touch(self):
        self.play(self.agent.reader.power_on)
        self.play(lambda: self.agent.reader.touch("ana"))

    def strike(self, mishap):
        if mishap == "sleep":
            self.bus.sleep()
            self.bus.wake()
        elif mishap == "kill":
            os.kill(self.agent.reader_process, signal.SIGKILL)
        else:
            self.play(self.agent.reader.unplug if mishap == "unplug" else lambda: self.agent.reader.fault(5))

    def cycle(self, mishap, moment, delay):
        """It ends with an unlock by finger that came after the mishap."""
        is_chip = isinstance(self.agent.reader, ChipReader)
        if is_chip and mishap == "unplug":
            # libfprint's virtual chip aborts the process if it is unplugged while it lists its prints.
            moment = "armed"
        if moment != "idle":
            self.prompt()
            self.watcher.wait_for("prompt" if moment == "arming" else "touch")
        if moment == "touched":
            self.touch()
        time.sleep(delay)
        self.strike(mishap)
        was_struck = False
        while True:
            self.prompt()
            event = self.watcher.next_event()
            if event["event"] == "reader" and event["state"] in ("absent", "failed"):
                was_struck = True
            elif event["event"] == "touch" and was_struck:
                self.touch()
            elif event["event"] == "touch" and mishap in ("unplug", "fault") and not is_chip:
                # An image reader that is not armed may pass over what it is sent.
                self.strike(mishap)
            elif event["event"] == "prompt_ended":
                assert self.call.ignore_touches().ok["method"] == "finger"
                self.call.process.stdout.close()
                self.call = None
                if was_struck:
                    return

    def usage(self, heap):
        """Each process's descriptors, KiB of heap in use and KiB of private memory, in sleep."""
        self.bus.sleep()
        figures = []
        for program, number in [
            ("thumblatchd", self.agent.process.pid),
            ("thumblatch-reader", self.agent.reader_process),
        ]:
            process = Path(f"/proc/{number}")
            memory = re.search(r"^Anonymous: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)
            descriptors = len(list((process / "fd").iterdir()))
            figures.append((descriptors, heap.bytes_in_use(program) // 1024, int(memory[1])))
        self.bus.wake()
        self.watcher.wait_for("reader", reason="The fingerprint reader is closed while the device sleeps.")
        self.watcher.wait_for("reader", state="ready")
        return figures


@pytest.mark.timeout(120 + 10 * CYCLES)
@pytest.mark.parametrize("hardware", [ImageReader, ChipReader])
def test_the_reader_works_after_each_mishap_and_nothing_grows(make_agent, make_bus, hardware, as_root):
    # A log that grows would fill SQLite's cache, which looks like a leak.
    agent = make_agent(hardware=hardware, lock={"suspend": "never"}, audit={"max_entries": 100}).set_up()
    agent.hire("ana")
    bus, heap = make_bus(agent).start().start_logind(), Heap(agent)
    kiosk, generator = Kiosk(agent.restart(), bus), random.Random(hardware.__name__)

    def run(cycles):
        for mishap in itertools.islice(itertools.cycle(MISHAPS), cycles):
            kiosk.cycle(mishap, generator.choice(MOMENTS), generator.uniform(0, 0.04))
        return kiosk.usage(heap)

    # The first cycles start GLib's threads and fill the runtime's tables.
    before, after = run(max(4, CYCLES // 10)), run(CYCLES)
    print(f"{hardware.__name__}, {CYCLES} cycles: (descriptors, heap KiB, private KiB) {before} -> {after}")
    assert "miss" not in kiosk.watcher.kinds and agent.misses("ana") == 0
    for old, new in zip(before, after, strict=True):
        assert new[0] <= old[0] and new[1] - old[1] < 32
    assert "CRITICAL" not in agent.log
