"""Times an agent whose syncs are as slow as on cheap flash, and counts those that a person waits for."""

import multiprocessing
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from uuid import uuid4

from .agent import PIN, TECHNICIAN, Agent, flood
from .backend import prompt_to_approve
from .figures import Figure
from .processes import ROOT
from .race import Race

SYNC_MILLISECONDS: int = 50
FLOODS: dict[str, dict[str, str]] = {
    "Status": {},
    "ListPayments": {},
    "GetSecret": {"name": "polled", "owner": "device"},
    "Sign": {"name": "polled", "owner": "device", "data": "AAAA"},
}


class SlowDisk:
    """`agent` is signed in to a backend, and `frame` is a touch of its technician."""

    def __init__(self, agent: Agent, frame: bytes, folder: Path) -> None:
        self.agent: Agent = agent
        self.frame: bytes = frame
        self.race: Race = Race()
        self.syncs: dict[str, list[int]] = defaultdict(list)
        self.tally: Path = folder / "syncs"
        self.tally.touch()
        library, source = folder / "slow_disk.so", ROOT / "scripts/lib/slow_disk.c"
        subprocess.run(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source], check=True)
        agent.client.call("PutSecret", name="polled", owner="device", proof="none", data="AAAA")
        agent.client.call("CreateKey", name="polled", owner="device", proof="none")
        agent.stop()
        agent.start(
            LD_PRELOAD=str(library), SYNC_TALLY=str(self.tally), SYNC_MILLISECONDS=str(SYNC_MILLISECONDS)
        )

    def measure(self, name: str, action: Callable[[], object]) -> None:
        before: int = self.tally.stat().st_size
        with self.race.timing(name):
            action()
        self.syncs[name].append(self.tally.stat().st_size - before)

    def by_finger(self, name: str) -> None:
        # A person takes a moment to touch, in which the agent finishes what the prompt's opening began.
        time.sleep(0.5)
        self.measure(name, lambda: self.agent.answer(self.frame))

    def pay_by_pin(self) -> None:
        self.agent.client.call(
            "Approve", id=uuid4().hex, amount="0.10", currency="EUR", payee="shop", pin=PIN
        )

    def figures(self, rounds: int) -> Iterator[Figure]:
        for number in range(rounds):
            self.agent.client.call("Lock")
            if number % 2:
                # Until the agent empties its write-ahead log, after which a commit takes one more sync.
                time.sleep(22)
            self.agent.client.prompt("Unlock", name=TECHNICIAN)
            self.by_finger("touch to unlocked")
            prompt_to_approve(self.agent)
            self.by_finger("touch to paid")
            self.measure("PIN to paid", self.pay_by_pin)
        for name, goal in {"touch to unlocked": 2, "touch to paid": 6, "PIN to paid": 10}.items():
            yield Figure(f"slow disk: {name}", self.race.median(name), "one sync", SYNC_MILLISECONDS)
            yield Figure("its syncs, at most", max(self.syncs[name]), "the goal", goal, 1, "syncs")
        for method, parameters in FLOODS.items():
            yield self.under_flood(method, parameters, rounds)

    def under_flood(self, method: str, parameters: dict[str, str], rounds: int) -> Figure:
        def pay() -> None:
            prompt_to_approve(self.agent)
            self.agent.answer(self.frame)

        app = multiprocessing.get_context("fork").Process(
            target=flood, args=(method, parameters, self.agent.path)
        )
        app.start()
        try:
            time.sleep(0.5)
            for _ in range(rounds):
                self.measure(method, pay)
            if not app.is_alive():
                sys.exit(f"The flood of {method} ended early.")
        finally:
            app.terminate()
            app.join()
        measure: str = f"slow disk: request to paid, slowest, while 16 connections call `{method}`"
        return Figure(measure, max(self.race.times[method]), "the goal", 2000, 1)
