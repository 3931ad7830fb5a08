"""A table of unchecked cells, and finding its columns by name."""

import re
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


class NoColumn(InputError):
    """The table lacks a column that was named."""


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
    first_full = next(i for i, row in enumerate(filled) if len(row) >= usual)
    best = matches.index(max(matches)) if max(matches) else first_full
    if first_full < best and _is_data(filled[best], filled[best + 1 :], wanted):
        best = first_full
    return (matches[best], len(filled[best])), best


def _is_data(row: list[str], below: list[list[str]], wanted: set[str]) -> bool:
    """In a long file the waves' names are values: one to a row, beside numbers, and again further down."""
    names = wanted.intersection(row)
    has_numbers = any(re.fullmatch(r"[-\d.,]+", cell) for cell in set(row) - names)
    return has_numbers and len(names) == 1 and any(names <= set(other) for other in below)


@dataclass
class Table:
    """The cells' columns are numbered as `names`. Their index is the row number that the user would see."""

    names: list[str]
    cells: pd.DataFrame
    decimal_comma: bool = False
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    reread: Callable[[list[int]], pd.DataFrame] | None = None  # a text file, with these columns as typed
    sha256: str = ""
    source: pd.DataFrame | None = None  # the user's data frame; row 1 of `cells` is its first
    scales: set[str] = field(default_factory=set)  # columns that are numbers whatever their labels
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(fold(name), []).append(position)
        return positions

    def column(self, column: int) -> "pd.Series[Any]":
        """A column in which equal cells mean the same."""
        cells = self.cells[column]
        if cells.dtype.kind == "f" and getattr(cells.dtype, "itemsize", 8) == 4:
            import pyarrow as pa

            # By way of its shortest decimal, single precision's 0.1 becomes 0.1 and not 0.10000000149.
            decimals = pa.array(cells.to_numpy(np.float32, na_value=np.nan)).cast(pa.string())
            return pd.Series(decimals.cast(pa.float64()).to_numpy(), cells.index)
        if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
            # To pandas, True equals 1.
            return cells.map(as_typed, na_action="ignore")
        return cells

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
        hint = ""
        if pd.to_numeric(pd.Series(self.names), errors="coerce").notna().mean() > 0.5:
            hint = " If the file has no header, give the column names with --names."
        raise NoColumn(f"There is no column {shown(name)}, given in {option}.{guess} {self.listing}{hint}")

    @property
    def listing(self) -> str:
        return f"The columns are {', '.join(map(shown, self.names[:12]))}{', ...' * (len(self.names) > 12)}."
