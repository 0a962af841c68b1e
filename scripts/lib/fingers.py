"""The images that scripts/bench touches its readers with."""

import cmath
import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass

from PIL import Image

from .print_sets import MINEX, SETS, PrintSets, frame

ENROLLING: int = 5
PROBING: int = 3


@dataclass
class Finger:
    """Frames for libfprint's virtual image reader."""

    enrolling: list[bytes]
    probes: list[bytes]


def real_fingers(sets: PrintSets) -> Iterator[Finger]:
    """Over a thousand: FVC2002's DB1 B, and then sets of other years, mirror images and ink cards."""
    names: list[str] = ["fvc2002-db1b", *(name for name in SETS if not name.startswith("fvc2002"))]
    for name, view in [*((name, "whole") for name in names), *((name, "mirrored") for name in SETS)]:
        yield from (_finger([sets.image(path, view) for path in paths]) for paths in sets.paths(name))
    chance = random.Random(1)
    for view in ("whole", "mirrored"):
        for (card,) in sets.paths(MINEX):
            yield _finger([_impression(sets.image(card, view), chance) for _ in range(ENROLLING + PROBING)])


def synthetic_fingers() -> Iterator[Finger]:
    """Without end. They match more easily than real ones."""
    for seed in itertools.count():
        chance = random.Random(seed)
        whole: Image.Image = _ridges(chance)
        yield _finger([_impression(whole, chance) for _ in range(ENROLLING + PROBING)])


def _finger(images: list[Image.Image]) -> Finger:
    frames: list[bytes] = [frame(image) for image in images]
    return Finger(frames[:ENROLLING], frames[ENROLLING : ENROLLING + PROBING])


def _ridges(chance: random.Random) -> Image.Image:
    """Rings about a core. Each minutia adds one turn of phase, which ends or forks a ridge."""
    core, period = complex(chance.uniform(-70, 70), chance.uniform(-90, 90)), chance.uniform(8.5, 10)
    minutiae: list[complex] = []
    while len(minutiae) < 24:
        point = complex(chance.uniform(-105, 105), chance.uniform(-135, 135))
        if math.hypot(point.real / 105, point.imag / 135) < 1 and all(abs(point - m) >= 24 for m in minutiae):
            minutiae.append(point)

    def grey(at: complex) -> int:
        turns: float = sum((-1) ** n * cmath.phase(at - minutia) for n, minutia in enumerate(minutiae))
        ink: float = min(1, max(0, 12 * (1 - math.hypot(at.real / 122, at.imag / 154))))
        return round(255 - ink * (127 + 100 * math.cos(math.tau * abs(at - core) / period + turns)))

    pixels = bytes(grey(complex(x, y)) for y in range(-160, 160) for x in range(-128, 128))
    return Image.frombytes("L", (256, 320), pixels)


def _impression(whole: Image.Image, chance: random.Random) -> Image.Image:
    shift: tuple[int, int] = (chance.randint(-12, 12), chance.randint(-12, 12))
    return whole.rotate(chance.uniform(-10, 10), Image.Resampling.BILINEAR, translate=shift, fillcolor=255)
