"""Moves an agent's clocks with libfaketime, so that a test need not sit through a wait."""

import signal
from pathlib import Path

import pytest

from support.preload import build_library


class Clock:
    """Restarts `agent` under it. With `wall_only`, the boot clock keeps its own time."""

    def __init__(self, agent, wall_only=False):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            pytest.skip("needs the package libfaketime")
        self.agent = agent
        self.file = agent.folder / "clock"
        self.offset = 0
        self.skip(0)
        agent.environment |= {
            "LD_PRELOAD": f"{build_library(agent, 'widen')}:{library}",
            "OPEN_FOLDER": str(agent.folder),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": str(int(wall_only)),
            "NO_FAKE_STAT": "1",
        }
        self.restart()

    def restart(self, how=signal.SIGTERM):
        self.agent.restart(how)
        # Only exit handlers would remove these, and the agent runs none.
        for leftover in Path("/dev/shm").glob(f"*faketime_s?m_{self.agent.process.pid}"):
            leftover.unlink()

    def skip(self, seconds):
        """The agent notices at its next event."""
        self.offset += seconds
        draft = self.file.with_suffix(".new")
        draft.write_text(f"{self.offset:+}\n")
        draft.replace(self.file)
