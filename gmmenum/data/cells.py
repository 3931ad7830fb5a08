"""Cells become numbers or labels."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from gmmenum.data.limits import LARGEST_VALUE
from gmmenum.data.table import Table, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

MISSING_WORDS = ("", ".", "NA", "N/A", "NaN", "NULL", "#N/A", "#NULL!", "<NA>")
_USUAL_CODES = [int(digits) for size in range(1, 7) for digits in ("9" * size, "8" * size, "7" * size)]
_USUAL_CODES += [10**size - less for size in range(2, 7) for less in (2, 3)]
USUAL_CODES = np.array([*(code for code in _USUAL_CODES if code > 8), *(-code for code in _USUAL_CODES)], float)


class Cells:
    """Reads a table's columns under the user's missing-value codes."""

    def __init__(self, table: Table, missing: Sequence[str]) -> None:
        self.table = table
        self.codes_are_real = "none" in map(fold, missing)
        declared = [code for code in missing if fold(code) != "none"]
        self._words = {fold(word) for word in (*MISSING_WORDS, *declared)}
        self._codes = pd.to_numeric(pd.Series(declared, dtype=object), errors="coerce").dropna().to_numpy(float)

    def place(self, column: int, position: int) -> str:
        return f"Column {shown(self.table.names[column])}, row {self.table.cells.index[position]}"

    def texts(self, column: int) -> tuple[Any, "pd.Series[str]"]:
        """Each cell's index among the distinct trimmed texts, or -1 if it is missing; and those texts."""
        indices, distinct = pd.factorize(self.table.cells[column])
        texts = pd.Series([normalize("NFC", as_typed(value).strip()) for value in distinct], dtype=object)
        missing = texts.map(fold).isin(self._words) | pd.to_numeric(texts, errors="coerce").isin(self._codes)
        merged, kept = pd.factorize(texts.mask(missing))
        return np.append(merged, -1)[indices], pd.Series(kept, dtype=object)

    def numeric_share(self, column: int) -> float:
        if _is_numeric(self.table.cells[column]):
            return 1.0
        indices, texts = self.texts(column)
        numeric = pd.to_numeric(texts.str.replace(",", ".").str.replace("−", "-"), errors="coerce").notna().to_numpy()
        return float(numeric[indices[indices >= 0]].mean()) if len(texts) else 1.0

    def numbers(self, column: int, remedy: str = "") -> Floats:
        """NaN where a cell is missing."""
        cells = self.table.cells[column]
        if _is_numeric(cells):
            values = cells.to_numpy(float, na_value=np.nan)
        else:
            indices, texts = self.texts(column)
            parsed = pd.to_numeric(self._with_decimal_points(texts), errors="coerce").to_numpy(float)
            if np.isnan(parsed).any():
                wrong = int(np.isnan(parsed).argmax())
                text = texts[wrong]
                advice = "Write numbers without thousands separators, and with one kind of decimal mark."
                if not text.replace(",", "").replace(".", "").lstrip("-").isdigit() or text.count(".") > 1:
                    advice = f"Correct the cell, or declare it missing with --missing{remedy}."
                raise InputError(
                    f"{self.place(column, (indices == wrong).argmax())}: {shown(text)} is not a number. {advice}"
                )
            values = np.append(parsed, np.nan)[indices]
        if len(self._codes):
            values = np.where(np.isin(values, self._codes), np.nan, values)
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            value = values[huge.argmax()]
            what = "infinite" if np.isinf(value) else f"past the limit of {LARGEST_VALUE:g}"
            raise InputError(
                f"{self.place(column, int(huge.argmax()))}: {value:g} is {what}. Correct the cell or leave it empty."
            )
        return values

    def _with_decimal_points(self, texts: "pd.Series[str]") -> "pd.Series[str]":
        """1,234 and 1.234 could be thousands, and are read as decimals only where the file's habit shows it."""
        texts = texts.str.replace("−", "-")
        commas, points = texts.str.contains(",", regex=False), texts.str.contains(".", regex=False)
        grouped = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
        if self.table.decimal_comma and points.any() and grouped[points].all():
            return texts.str.replace(",", ".").mask(points, "?")
        if self.table.decimal_comma or (not points.any() and not grouped[commas].all()):
            return texts.str.replace(",", ".")
        return texts

    def check_for_codes(self, columns: Sequence[int], values: Floats) -> None:
        """A missing-value code that is taken for a score becomes a class. `values` is (rows, columns)."""
        extremes = np.fmin.reduce(values, axis=None, initial=np.inf), np.fmax.reduce(values, axis=None, initial=-np.inf)
        if self.codes_are_real or not np.isin(extremes, USUAL_CODES).any():
            return
        is_code = np.isin(values, USUAL_CODES)
        others = values[~is_code & ~np.isnan(values)]
        if not len(others):
            return
        low, high, mean, deviation = others.min(), others.max(), others.mean(), others.std()

        def stands_out(code: float) -> bool:
            gap = max(low - code, code - high)
            far = gap > (3 if code == 9 else 0.5) * (high - low) and abs(code - mean) > 6 * deviation
            return bool(far or (code < 0 <= low and (code < -9 or mean - code > 3 * deviation)))

        if codes := [code for code in np.unique(values[is_code]) if stands_out(code)]:
            row, column = np.argwhere(values == codes[0])[0]
            listed = ",".join(f"{code:g}" for code in (*self._codes, *codes))
            raise InputError(
                f"{self.place(columns[column], row)}: {codes[0]:g} looks like a missing-value code, since the other "
                f"values run from {low:g} to {high:g}. Declare it with --missing {listed}, "
                "or add --missing none if the values are real."
            )


def _is_numeric(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iuf"


def as_typed(value: object) -> str:
    """Spreadsheets and statistics packages store the label 7 as 7.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
