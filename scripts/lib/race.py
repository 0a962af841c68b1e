"""Times the agent and its baselines in turns, so that a busy moment falls on all alike."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .agent import Agent
from .figures import Figure
from .fprintd import Fprintd
from .libfprint import Libfprint

# Lets the last contestant's reader wind down.
PAUSE: float = 0.02


class Race:
    def __init__(self) -> None:
        self.chance: random.Random = random.Random(1)
        self.times: dict[str, list[float]] = defaultdict(list)
        self.hits: dict[str, list[bool]] = defaultdict(list)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start: float = time.perf_counter()
        yield
        self.times[name].append((time.perf_counter() - start) * 1000)

    def in_turns(self, *contestants: Callable[[], object]) -> None:
        for contestant in self.chance.sample(contestants, len(contestants)):
            time.sleep(PAUSE)
            contestant()

    def unlock(self, name: str, agent: Agent, frame: bytes, who: str | None, is_named: bool = False) -> bool:
        """`who` is the finger's owner, if it has one. A miss is timed to its announcement."""
        with self.timing(f"{name} armed"):
            prompt: str = agent.client.prompt("Unlock", **({"name": who} if is_named else {}))["id"]
        with self.timing(name):
            agent.touch(frame)
            event, result = agent.client.follow("miss", "retry")
        if event:
            agent.abandon(prompt)
        self.hits[name].append(not event and result["operator"] == who)
        return self.hits[name][-1]

    def fprintd(self, name: str, daemon: Fprintd, frame: bytes, slot: int | None) -> None:
        with self.timing(f"{name} armed"):
            daemon.arm(slot)
        with self.timing(name):
            self.hits[name].append(daemon.touch(frame))
        daemon.disarm()

    def bare(self, name: str, library: Libfprint, frame: bytes, command: str, owner: int | None) -> None:
        library.arm(command)
        with self.timing(name):
            self.hits[name].append(library.touch(frame) == owner)
        library.disarm()

    def median(self, name: str) -> float:
        return statistics.median(self.times[name])

    def figure(self, measure: str, ours: str, label: str, theirs: str, bar: float | None = None) -> Figure:
        counts: list[str] = [
            f"{sum(hits)} of {len(hits)}" for hits in (self.hits[ours], self.hits[theirs]) if hits
        ]
        return Figure(measure, self.median(ours), label, self.median(theirs), bar, note=" and ".join(counts))
