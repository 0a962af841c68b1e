"""The results of scripts/bench, as a table and as a chart."""

from dataclasses import dataclass
from html import escape


@dataclass
class Figure:
    measure: str
    ours: float
    baseline_name: str
    baseline: float
    # The most that ours may be, as a multiple of the baseline.
    bar: float | None = None
    unit: str = "ms"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.baseline

    @property
    def is_missed(self) -> bool:
        return self.bar is not None and self.ratio > self.bar

    def row(self) -> str:
        bar: str = "" if self.bar is None else f"{self.bar:.2f}{', missed' if self.is_missed else ''}"
        cells: list[str] = [self.measure, f"{self.ours:.1f} {self.unit}", self.baseline_name]
        cells += [f"{self.baseline:.1f} {self.unit}", f"{self.ratio:.2f}", bar, self.note]
        return f"| {' | '.join(cells)} |"


HEADER: str = (
    "| measure | thumblatch | baseline | its figure | ratio | goal | recognised |\n" + "|---" * 7 + "|"
)


def chart(figures: list[Figure]) -> str:
    """An SVG of paired bars on one scale, for figures in milliseconds."""
    scale: float = 380 / max(max(figure.ours, figure.baseline) for figure in figures)
    shapes: list[str] = []
    for index, figure in enumerate(figures):
        top: int = 14 + 46 * index
        shapes.append(f'<text x="262" y="{top + 22}" text-anchor="end">{escape(figure.measure)}</text>')
        bars = [
            (0, figure.ours, "thumblatch", "#1f6fb2"),
            (18, figure.baseline, figure.baseline_name, "#a9b0b8"),
        ]
        for offset, value, name, colour in bars:
            y, width = top + offset, round(value * scale)
            shapes.append(f'<rect x="272" y="{y}" width="{width}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{278 + width}" y="{y + 13}">{value:.0f} ms, {escape(name)}</text>')
    size: str = f'width="860" height="{18 + 46 * len(figures)}"'
    opening: str = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
