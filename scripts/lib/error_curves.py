"""The chart of scripts/bench-accuracy: how many owners are refused for how many strangers accepted."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from html import escape

COLOURS: list[str] = ["#1f6fb2", "#2a9d8f", "#8a5fbf", "#e08a1e", "#c94f7c", "#6b8e23", "#8c6d4f", "#444"]
# The axes, as powers of ten of a rate.
STRANGERS: tuple[int, int] = (-5, -1)
OWNERS: tuple[float, int] = (-2.5, 0)


@dataclass
class Scores:
    owners: list[float] = field(default_factory=list)
    strangers: list[float] = field(default_factory=list)


def _place(accepted: float, refused: float) -> tuple[int, int]:
    across: float = (math.log10(accepted) - STRANGERS[0]) / (STRANGERS[1] - STRANGERS[0])
    up: float = (math.log10(max(refused, 10 ** OWNERS[0])) - OWNERS[0]) / (OWNERS[1] - OWNERS[0])
    return round(70 + 520 * across), round(370 - 350 * up)


def _curve(scores: Scores) -> str:
    owners, strangers = sorted(scores.owners), sorted(scores.strangers, reverse=True)
    counts: list[int] = sorted({round(1.2**step) for step in range(99) if 1.2**step <= len(strangers) / 10})
    places = [_place(n / len(strangers), bisect_left(owners, strangers[n - 1]) / len(owners)) for n in counts]
    return " ".join(f"{x},{y}" for x, y in places)


def chart(curves: dict[str, Scores], libfprint: tuple[float, float] | None) -> str:
    """An SVG. libfprint's threshold is fixed, so it is one point: its rates of accepted and of refused."""
    shapes: list[str] = ['<rect width="820" height="420" fill="#fff"/>']
    for power in range(STRANGERS[0], STRANGERS[1] + 1):
        x: int = _place(10**power, 1)[0]
        shapes.append(f'<path d="M{x} 20V370" stroke="#ddd"/>')
        shapes.append(f'<text x="{x}" y="388" text-anchor="middle">1 in {10**-power:,}</text>')
    for percent in (1, 3, 10, 30, 100):
        y: int = _place(1, percent / 100)[1]
        shapes.append(f'<path d="M70 {y}H590" stroke="#ddd"/>')
        shapes.append(f'<text x="62" y="{y + 4}" text-anchor="end">{percent}%</text>')
    shapes.append('<text x="330" y="410" text-anchor="middle">strangers accepted, against one finger</text>')
    shapes.append(
        '<text transform="translate(18 195) rotate(-90)" text-anchor="middle">owners refused</text>'
    )
    for row, (name, scores) in enumerate(curves.items()):
        pen: str = f'fill="none" stroke="{COLOURS[row % len(COLOURS)]}" stroke-width="{2 if row else 4}"'
        shapes.append(f'<polyline points="{_curve(scores)}" {pen}/><path d="M610 {36 + 22 * row}h24" {pen}/>')
        shapes.append(f'<text x="642" y="{40 + 22 * row}">{escape(name)}</text>')
    if libfprint and libfprint[0] > 0:
        x, y = _place(*libfprint)
        key: int = 36 + 22 * len(curves)
        shapes.append(f'<circle cx="{x}" cy="{y}" r="6"/><circle cx="622" cy="{key}" r="6"/>')
        shapes.append(f'<text x="642" y="{key + 4}">libfprint, whole</text>')
    opening: str = '<svg xmlns="http://www.w3.org/2000/svg" width="820" height="420" font-family="sans-serif"'
    return "\n".join([f'{opening} font-size="13">', *shapes, "</svg>\n"])
