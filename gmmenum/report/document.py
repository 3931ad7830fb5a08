"""A document in no particular format. All its text is plain, and each format escapes it."""

from dataclasses import dataclass, field
from math import floor, isfinite, log10


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    rows: list[list[str]]
    left: set[int] = field(default_factory=lambda: {0})  # the columns of words; numbers align right


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str


Block = Heading | Paragraph | Bullets | Grid | Picture
Document = list[Block]


def fixed(value: float | None, decimals: int) -> str:
    return "-" if value is None or not isfinite(value) else f"{value:z.{decimals}f}"


def figure(value: float | None, digits: int = 3) -> str:
    """A number in unknown units: at least `digits` significant figures, and two decimals below 1,000."""
    if value is None or not isfinite(value):
        return "-"
    if value == 0:
        return "0"
    power = floor(log10(abs(value)))
    return f"{value:.{digits - 1}e}" if not -5 < power < 7 else f"{value:.{max(digits - 1 - power, 2 * (power < 3))}f}"


def p_value(p: float | None, alpha: float = 0.05) -> str:
    """With enough decimals to show which side of alpha it lies on."""
    if p is None or not isfinite(p):
        return "-"
    if p < min(0.001, alpha):
        return "<.001" if alpha >= 0.001 else f"{p:.0e}"
    decimals = next((size for size in range(3, 8) if (round(p, size) <= alpha) == (p <= alpha + 1e-12)), 8)
    return f"{p:.{decimals}f}".removeprefix("0")
