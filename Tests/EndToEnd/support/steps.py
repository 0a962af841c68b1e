"""Halts an agent before each step by which it changes its disk or talks to its TPM, or also reads."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from support.serving import OneShotServer
from support.stock import THOROUGH
from support.wiretap import Wiretap, name_of


class Step(NamedTuple):
    """A call on a path in the state folder, or a TPM command on its way there or back."""

    call: str
    path: Path | None = None
    command: bytes = b""

    def __repr__(self):
        return f"{self.call} {self.path.name if self.path else name_of(self.command)}"

    @property
    def writes_slot(self):
        return repr(self) in ("write slot-a", "write slot-b", "send NV_Write")


def distinct_numbers(steps):
    """The numbers of the last step of each kind."""
    numbers = range(1, len(steps) + 1)
    return numbers if THOROUGH else dict(zip(map(repr, steps), numbers, strict=True)).values()


def unless_thorough_only_on(anchor):
    """A mark for a slow test of steps."""
    return pytest.mark.parametrize("anchor", ["file", "tpm"] if THOROUGH else [anchor])


class Stepper:
    """`decide` gets each step, and returns an errno to fail it. For the TPM, any errno cuts the line."""

    # Losing the response to any other command is no different from losing the command.
    LASTING = {"EvictControl", "NV_DefineSpace", "NV_UndefineSpace", "NV_Write"}

    def __init__(self, agent, library, reads=False):
        self._decide = lambda step: None
        self._server = OneShotServer(agent.folder / "steps", self._disk_step)
        self._tap = Wiretap(agent, self._tpm_step)
        agent.environment |= {
            "LD_PRELOAD": str(library),
            "STEP_FOLDER": str(agent.state),
            "STEP_SOCKET": str(agent.folder / "steps"),
        } | ({"STEP_READS": "1"} if reads else {})

    def _disk_step(self, question):
        call, path = os.fsdecode(question).split(" ", 1)
        return bytes([self._decide(Step(call, Path(path))) or 0])

    def _tpm_step(self, command):
        if self._decide(Step("send", command=command)):
            return None
        response = self._tap.forward(command)
        if name_of(command) in self.LASTING and self._decide(Step("receive", command=command)):
            return None
        return response

    def watch(self, decide=lambda step: None):
        """From now on. Returns the list that the steps are added to, before `decide` sees them."""
        return self.count(lambda number, step: decide(step))

    def count(self, decide):
        """The same, for a `decide` that also takes the step's number, counted from 1."""
        # Before, for a killed agent's last step; after, so that no earlier `decide` is still running.
        self._drain()
        steps = []
        self._decide = lambda step: steps.append(step) or decide(len(steps), step)
        self._drain()
        return steps

    def _drain(self):
        self._server.drain()
        self._tap.server.drain()

    def at(self, number, decide):
        """Leaves the steps alone but for the one with this number."""
        return self.count(lambda reached, step: decide(step) if reached == number else None)

    def close(self):
        self._server.close()
        self._tap.server.close()


@pytest.fixture(scope="session")
def step_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("steps") / "steps.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def make_stepper(step_library, make_agent):
    """Restarts an agent under a stepper."""
    made = []

    def make(agent, reads=False):
        made.append((agent, Stepper(agent, step_library, reads)))
        agent.restart()
        return made[-1][1]

    yield make
    for agent, stepper in made:
        stepper.watch()
        agent.stop()
        stepper.close()
