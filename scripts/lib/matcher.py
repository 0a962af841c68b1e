"""The agent's matcher, through Tests/MatcherDriver, which describes the commands."""

import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .print_sets import PrintSets
from .processes import child

# What the matcher gives where it has nothing to compare.
LOWEST_SCORE: float = -20


class Matcher:
    """Touches and fingers are known by their numbers."""

    def __init__(self, stack: ExitStack, program: Path, sets: PrintSets) -> None:
        self.process: Any = child(
            stack, [str(program)], {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.sets: PrintSets = sets
        self.loaded: dict[tuple[str, str], list[list[int]]] = {}
        self.is_usable: list[bool] = []
        self.flaws: list[str] = []
        self.fingers: dict[tuple[int, ...], int] = {}

    def ask(self, command: str, *words: object) -> list[str]:
        print(command, *words, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline() or sys.exit("The matcher has ended.")
        return answer.split()

    def touches(self, name: str, view: str = "whole") -> list[list[int]]:
        """Those of each finger of a set."""
        if (name, view) not in self.loaded:
            self.loaded[name, view] = [
                list(map(self._add, finger)) for finger in self.sets.minutiae(name, view)
            ]
        return self.loaded[name, view]

    def finger(self, touches: Iterable[int]) -> int:
        """The touches are taken as they come, as an earlier release or fprintd would have stored them."""
        key: tuple[int, ...] = tuple(touches)
        if key not in self.fingers:
            self.fingers[key] = len(self.flaws)
            self.flaws += self.ask("finger", *key)
        return self.fingers[key]

    def scores(self, finger: int, touches: list[int]) -> list[float]:
        """As at a prompt, a touch that is not usable is not compared."""
        found: list[str] = self.ask("score", finger, *touches)
        return [float(s) if self.is_usable[t] else LOWEST_SCORE for t, s in zip(touches, found, strict=True)]

    def _add(self, minutiae: str) -> int:
        self.is_usable.append(self.ask("touch", minutiae) == ["1"])
        return len(self.is_usable) - 1
