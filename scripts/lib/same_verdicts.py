"""Gives the same touches to two builds of the matcher, and fails if any verdict differs.

The first argument is one matcher-driver, and the rest are the command that runs the other. The fingers are
the public ones under THUMBLATCH_TEST_DATA, or else synthetic ones.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from .fingers import ENROLLING, synthetic_fingers
from .libfprint import Libfprint
from .print_sets import SETS, PrintSets


def minutiae() -> list[list[str]]:
    """Those of each touch of each finger."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        library = Libfprint(stack, folder / "libfprint")
        if data := os.environ.get("THUMBLATCH_TEST_DATA"):
            sets = PrintSets(Path(data) / "fingers", library, folder)
            if fingers := [finger for name in SETS for finger in sets.minutiae(name, "whole")]:
                return fingers
        print("There are no public fingerprints, so these are synthetic.")
        return [
            list(map(library.minutiae, finger.enrolling + finger.probes))
            for finger in itertools.islice(synthetic_fingers(), 40)
        ]


def commands(fingers: list[list[str]]) -> Iterator[str]:
    """Every second finger is in the gallery, so that the others' touches are strangers'."""
    counter: Iterator[int] = itertools.count()
    numbers: list[list[str]] = [[str(next(counter)) for _ in finger] for finger in fingers]
    yield from (f"touch {touch}" for finger in fingers for touch in finger)
    yield from (" ".join(["enroll", *finger]) for finger in numbers)
    yield from (" ".join(["finger", *finger[:ENROLLING]]) for finger in numbers)
    yield " ".join(["gallery", *map(str, range(0, len(fingers), 2))])
    yield from (" ".join(["duplicate", *finger[ENROLLING:]]) for finger in numbers)
    yield from (f"identify {touch}" for finger in numbers for touch in finger[ENROLLING:])


def main() -> None:
    asked: list[str] = list(commands(minutiae()))
    first, second = (
        subprocess.check_output(driver, input="\n".join(asked), text=True).splitlines()
        for driver in (sys.argv[1:2], sys.argv[2:])
    )
    differing: list[str] = []
    gaps: list[float] = []
    recognised: int = 0
    for command, one, other in zip(asked, first, second, strict=True):
        if command.startswith("identify"):
            (one, score), (other, other_score) = one.split(), other.split()
            gaps.append(abs(float(score) - float(other_score)))
            recognised += one != "-1"
        if one != other:
            differing.append(f"{command[:60]}: {one} and {other}")
    if differing:
        sys.exit("\n".join([f"{len(differing)} of {len(asked):,} verdicts differ:", *differing]))
    if not 0 < recognised < len(gaps):
        sys.exit(f"{recognised} of {len(gaps)} searches found a finger, so they show nothing.")
    print(
        f"All {len(asked):,} verdicts are the same. {recognised} of {len(gaps)} searches found a finger, "
        f"and the best scores differ by at most {max(gaps):.1g}."
    )


if __name__ == "__main__":
    main()
