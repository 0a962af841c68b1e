"""The public fingerprints, as they are and as other sensors would have seen them."""

import random
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw

from .libfprint import Libfprint

# Eight impressions of each finger.
SETS: list[str] = [
    *("fvc2000-db1b", "fvc2000-db3b", "fvc2002-db1b", "fvc2002-db2b", "fvc2002-db3b"),
    *("fvc2004-db1b", "fvc2004-db3b", "fvs", "neuro-crossmatch"),
]
# One impression of each finger.
MINEX: str = "nist-minex3"


def _cut(width: int, height: int, scale: float, image: Image.Image) -> Image.Image:
    width, height = min(width, image.width), min(height, image.height)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    image = image.crop((left, top, left + width, top + height))
    if scale == 1:
        return image
    return image.resize((round(width * scale / 4) * 4, round(height * scale)), Image.Resampling.BILINEAR)


def _dirty(image: Image.Image) -> Image.Image:
    """The same specks, scratches and dark frame on every image."""
    image, chance = _cut(300, 360, 1, image), random.Random(5)
    (width, height), pen = image.size, ImageDraw.Draw(image)
    for _ in range(25):
        x, y, radius = chance.uniform(0, width), chance.uniform(0, height), chance.uniform(2, 6)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=chance.choice([0, 0, 255]))
    for _ in range(4):
        x, y = chance.uniform(0, width), chance.uniform(0, height)
        end: tuple[float, float] = (x + chance.uniform(-70, 70), y + chance.uniform(-70, 70))
        pen.line((x, y, *end), fill=chance.choice([0, 255]), width=3)
    pen.rounded_rectangle((-20, -20, width + 20, height + 20), radius=90, outline=30, width=42)
    return image


def _smeared(folder: Path, image: Image.Image) -> Image.Image:
    """Two pieces of an earlier touch have stayed on the glass, and hide a third of it."""
    latent = Image.open(folder / "fvc2000-db1b/101_1.png").transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    image = _cut(300, 360, 1, image)
    image.paste(latent.crop((90, 40, 200, 270)), (0, 30))
    image.paste(latent.crop((60, 100, 260, 160)), (100, 0))
    return image


def frame(image: Image.Image) -> bytes:
    """For libfprint's virtual image reader, which wants a width that is a multiple of four."""
    image = image.crop((0, 0, image.width // 4 * 4, image.height))
    return struct.pack("=ii", *image.size) + image.tobytes()


class PrintSets:
    """A folder of sets, each with files named FINGER_IMPRESSION.png."""

    def __init__(self, folder: Path, library: Libfprint, cache: Path) -> None:
        self.folder: Path = folder
        self.library: Libfprint = library
        self.cache: Path = cache
        self.views: dict[str, Callable[[Image.Image], Image.Image]] = {
            "whole": lambda image: image,
            "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
            "375 dpi": partial(_cut, 999, 999, 0.75),
            "208 x 288": partial(_cut, 208, 288, 1),
            "256 x 180": partial(_cut, 256, 180, 1),
            "160 x 340": partial(_cut, 160, 340, 1),
            "192 x 270 at 375 dpi": partial(_cut, 192, 270, 0.75),
            "100 x 100": partial(_cut, 100, 100, 1),
            "frame and dirt": _dirty,
            "latent print": partial(_smeared, folder),
        }

    def paths(self, name: str) -> list[list[Path]]:
        """Each finger's images."""
        fingers: dict[str, list[Path]] = {}
        for path in sorted((self.folder / name).glob("*_*.png")):
            fingers.setdefault(path.stem.rpartition("_")[0], []).append(path)
        return list(fingers.values())

    def image(self, path: Path, view: str = "whole") -> Image.Image:
        return self.views[view](Image.open(path).convert("L"))

    def frames(self, name: str, view: str = "whole") -> list[list[bytes]]:
        return [[frame(self.image(path, view)) for path in finger] for finger in self.paths(name)]

    def minutiae(self, name: str, view: str) -> list[list[str]]:
        """Those of each impression of each finger."""
        saved: Path = self.cache / f"{name}, {view}"
        if not saved.exists():
            fingers = [map(self.library.minutiae, finger) for finger in self.frames(name, view)]
            saved.write_text("".join(",".join(finger) + "\n" for finger in fingers))
        return [line.split(",") for line in saved.read_text().splitlines()]
