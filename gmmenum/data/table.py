"""A table of unchecked cells, and finding its columns by name."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gmmenum.errors import InputError


def fold(name: object) -> str:
    """A name without the differences that people do not see or mean."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def shown(value: object) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return f"'{text[:40]}...'" if len(text) > 43 else f"'{text}'"


def as_typed(value: object) -> str:
    """Spreadsheets and statistics packages store the label 7 as 7.0."""
    return str(int(value)) if isinstance(value, float | np.floating) and value.is_integer() else str(value)


def header_row(rows: Sequence[Sequence[object]], mentioned: set[str]) -> tuple[tuple[int, int], int]:
    """Which of a file's first rows is the header, after a score for comparing ways to read the file.

    It is the row with most of the names that the user gave. Failing any, it is the first of full width.
    """
    wanted = set(map(fold, mentioned))
    filled = [[name for cell in row if (name := fold(cell))] for row in rows]
    matches = [len(wanted.intersection(row)) for row in filled]
    usual = sorted(map(len, filled))[len(rows) // 2]
    best = matches.index(max(matches)) if max(matches) else next(i for i, row in enumerate(filled) if len(row) >= usual)
    return (matches[best], len(filled[best])), best


@dataclass
class Table:
    """The cells' columns are numbered as `names`. Their index is the row number that the user would see."""

    names: list[str]
    cells: pd.DataFrame
    decimal_comma: bool = False
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    reread: Callable[[list[int]], pd.DataFrame] | None = None  # a text file, with these columns as typed
    sha256: str = ""
    source_index: Any = None  # of the data frame that this came from

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(fold(name), []).append(position)
        return positions

    def place(self, column: int, position: int) -> str:
        return f"Column {shown(self.names[column])}, row {self.cells.index[position]}"

    def with_blank_rows(self, rows: NDArray[np.bool_]) -> "Table":
        """So that nothing in them is read, or refused."""
        return replace(self, cells=self.cells[~rows].reindex(self.cells.index)) if rows.any() else self

    def has(self, name: str) -> bool:
        return fold(name) in self._positions

    def find(self, name: str, option: str) -> int:
        found = self._positions.get(fold(name), [])
        exact = [position for position in found if self.names[position] == name]
        if len(exact or found) == 1:
            return (exact or found)[0]
        if found:
            places = " and ".join(str(position + 1) for position in found[:3])
            raise InputError(f"The header {shown(name)} is repeated, in columns {places}. Rename or remove one.")
        close = get_close_matches(fold(name)[:100], list(self._positions)[:5000], n=1, cutoff=0.5)
        guess = f" Did you mean {shown(self.names[self._positions[close[0]][0]])}?" if close else ""
        listing = ", ".join(map(shown, self.names[:12])) + ", ..." * (len(self.names) > 12)
        raise InputError(
            f"There is no column {shown(name)}, given in {option}.{guess} The columns are "
            f"{listing}.{self._hint(option)}"
        )

    def _hint(self, option: str) -> str:
        if pd.to_numeric(pd.Series(self.names), errors="coerce").notna().mean() > 0.5:
            return " If the file has no header, give the column names with --names."
        if option == "--waves" and len(self.cells) and self.cells[0].head(1000).duplicated().mean() > 0.5:
            return " If the file is long, with one row per visit, use --outcome, --time and --id in place of --waves."
        return ""
