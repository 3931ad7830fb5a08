"""Cells become numbers or labels."""

import re
import shlex
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from gmmenum.data.codes import USUAL_CODES, undeclared_codes
from gmmenum.data.limits import LARGEST_VALUE
from gmmenum.data.table import Table, as_typed, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

MISSING_WORDS = ("", ".", "*", "NA", "N/A", "NaN", "NULL", "#N/A", "#NULL!", "<NA>")
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
DATE_LIKE = r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}(?!\d)|\d\d?[A-Za-z]{3}\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"


class Cells:
    """Reads a table's columns under the user's missing-value codes: -99 for every column, or sex=9 for one."""

    def __init__(self, table: Table, missing: Sequence[str]) -> None:
        self.table, self.notes = table, list[str]()
        self._missing = [item for item in missing if fold(item) != "none"]
        self._codes_are_real = len(self._missing) < len(missing)
        pairs = [item.rpartition("=") for item in self._missing]
        self._declared = [(table.find(name, "--missing") if name else None, code) for name, _, code in pairs]

    def _words(self, column: int) -> list[str]:
        return [*MISSING_WORDS, *(code for where, code in self._declared if where in (None, column))]

    def _codes(self, column: int) -> Floats:
        codes = pd.to_numeric(pd.Series(self._words(column), dtype=object), errors="coerce")
        return codes.dropna().to_numpy(float)

    def place(self, column: int, position: int) -> str:
        return self.table.place(column, position)

    def texts(self, column: int) -> tuple[Any, "pd.Series[str]"]:
        """Each cell's index among the distinct trimmed texts, or -1 if it is missing; and those texts."""
        indices, distinct = pd.factorize(self.table.cells[column])
        texts = pd.Series([normalize("NFC", as_typed(value).strip()) for value in distinct], dtype=object)
        missing = texts.map(fold).isin(set(map(fold, self._words(column))))
        missing |= pd.to_numeric(texts, errors="coerce").isin(self._codes(column))
        merged, kept = pd.factorize(texts.mask(missing))
        return np.append(merged, -1)[indices], pd.Series(kept, dtype=object)

    def numbers(self, column: int, remedy: str = "") -> Floats:
        """NaN where a cell is missing."""
        cells = self.table.cells[column]
        if is_numeric(cells):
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
                if re.match(DATE_LIKE, text):
                    advice = (
                        "Dates serve only as --time or --times, in a --time-unit. Elsewhere, turn them into numbers."
                    )
                raise InputError(
                    f"{self.place(column, (indices == wrong).argmax())}: {shown(text)} is not a number. {advice}"
                )
            values = np.append(parsed, np.nan)[indices]
        if self._declared and (coded := np.isin(values, self._codes(column))).any():
            found, values = values[coded], np.where(coded, np.nan, values)
            inside = found[(found > np.fmin.reduce(values)) & (found < np.fmax.reduce(values))]
            if len(inside) and all(where != column for where, _ in self._declared):
                self.notes.append(
                    f"--missing blanked {len(inside):,} cells of {shown(self.table.names[column])} that lie among its "
                    f"other values. If {inside[0]:g} is a code in another column only, write --missing "
                    f"COLUMN={inside[0]:g}."
                )
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > LARGEST_VALUE:
            huge = np.abs(values) > LARGEST_VALUE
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
        grouped = texts.str.fullmatch(THOUSANDS)
        if self.table.decimal_comma and points.any() and grouped[points].all():
            return texts.str.replace(",", ".").mask(points, "?")
        if self.table.decimal_comma or (not points.any() and not grouped[commas].all()):
            return texts.str.replace(",", ".")
        return texts

    def check_for_codes(self, columns: Sequence[int], values: Floats, is_outcome: bool = False) -> None:
        """`values` is (rows, columns)."""
        codes, low, high = ([], 0, 0) if self._codes_are_real else undeclared_codes(values)
        if codes:
            row, at = np.argwhere(values == codes[0])[0]
            self.refuse_codes(columns[at], row, codes, f"the other values run from {low:g} to {high:g}", is_outcome)

    def check_labels_for_codes(self, column: int, indices: Any, texts: "pd.Series[str]") -> None:
        """For a column as `texts` gives it."""
        numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        if not np.isnan(numbers).any():
            self.check_for_codes([column], np.append(numbers, np.nan)[indices, None])
        elif len(coded := np.flatnonzero(np.isin(numbers, USUAL_CODES))) and np.isfinite(numbers).sum() == len(coded):
            row = int((indices == coded[0]).argmax())
            self.refuse_codes(column, row, numbers[coded].tolist(), "the other values are words")

    def refuse_codes(self, column: int, row: int, codes: list[float], why: str, is_outcome: bool = False) -> None:
        if self._codes_are_real:
            return
        # Elsewhere, a small code is likely to be a real score.
        own = "" if is_outcome or not 0 < codes[0] < 100 else f"{self.table.names[column]}="
        listed = shlex.quote(",".join([*self._missing, *(f"{own}{code:.10g}" for code in codes)]))
        raise InputError(
            f"{self.place(column, row)}: {codes[0]:.10g} looks like a missing-value code, since {why}. "
            f"Declare it with --missing {listed}, or add --missing none if the values are real."
        )


def is_numeric(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iuf"
