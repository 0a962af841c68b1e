"""The images that scripts/bench touches its readers with."""

import cmath
import math
import random
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

ENROLLING: int = 5
PROBING: int = 3
# Mirrored or stretched this far, a print seldom matches its source, and costs as much to compare.
SCALES: list[tuple[float, float]] = [(1, 1), (0.8, 0.8), (1.2, 0.8), (0.8, 1.2)]
STRETCHES: list[tuple[float, float]] = [(side * across, down) for across, down in SCALES for side in (1, -1)]


@dataclass
class Finger:
    """Frames for libfprint's virtual image reader."""

    enrolling: list[bytes]
    probes: list[bytes]


def real_fingers(folder: Path) -> list[Finger]:
    """Eighty. The first ten are the folder's own: FINGER_IMPRESSION.png, eight of each finger."""
    names: list[str] = sorted({path.stem.rpartition("_")[0] for path in folder.glob("*_*.png")})[:10]
    sets: list[list[Image.Image]] = [
        [Image.open(path).convert("L") for path in sorted(folder.glob(f"{name}_*.png"))] for name in names
    ]
    if len(sets) < 10 or any(len(images) < ENROLLING + PROBING for images in sets):
        sys.exit(f"{folder} does not hold eight impressions each of ten fingers.")
    return [_finger([_stretched(image, *by) for image in images]) for by in STRETCHES for images in sets]


def synthetic_fingers() -> list[Finger]:
    """Sixty. They match more easily than real ones."""
    fingers: list[Finger] = []
    for seed in range(60):
        chance = random.Random(seed)
        whole: Image.Image = _ridges(chance)
        fingers.append(_finger([_impression(whole, chance) for _ in range(ENROLLING + PROBING)]))
    return fingers


def _finger(images: list[Image.Image]) -> Finger:
    frames: list[bytes] = [struct.pack("=ii", *image.size) + image.tobytes() for image in images]
    return Finger(frames[:ENROLLING], frames[ENROLLING : ENROLLING + PROBING])


def _stretched(image: Image.Image, across: float, down: float) -> Image.Image:
    if across < 0:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    # libfprint wants a width that is a multiple of four.
    return image.resize((round(image.width * abs(across) / 4) * 4, round(image.height * down)))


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
