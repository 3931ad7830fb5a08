"""Cells become numbers or labels."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn
from unicodedata import normalize

import numpy as np
import pandas as pd

from gmmenum.data.codes import USUAL_CODES, Limits, code_limits, codes_past, is_code, labelled_codes, undeclared_codes
from gmmenum.data.limits import LARGEST_VALUE
from gmmenum.data.remedies import SPREADSHEET_ERROR, about_error, remedy_for
from gmmenum.data.table import Table, as_typed, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

MISSING_WORDS = ("", ".", "*", "NA", "N/A", "NaN", "NULL", "#N/A", "#NULL!", "<NA>")
THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
PLAIN_SIGNS = str.maketrans("−－．０１２３４５６７８９", "--.0123456789")


class Cells:
    """Reads a table's columns under the user's missing-value codes: -99 for every column, or sex=9 for one.

    `limits` are an earlier analysis's, by column name, and judge undeclared codes in place of the values at hand.
    """

    def __init__(self, table: Table, missing: Sequence[str], limits: Mapping[str, Limits] | None = None) -> None:
        self.table, self.notes, self.limits = table, list[str](), dict[str, Limits]()
        self._missing, self._known_limits = missing, {fold(name): each for name, each in (limits or {}).items()}
        pairs = [item.rpartition("=") for item in missing]
        given = [(table.find(name, "--missing") if name else None, code) for name, _, code in pairs]
        self._declared = [(where, code) for where, code in given if fold(code) != "none"]
        self._all_real = {where for where, code in given if fold(code) == "none"}

    def _words(self, column: int) -> list[str]:
        return [*MISSING_WORDS, *(code for where, code in self._declared if where in (None, column))]

    def _codes(self, column: int) -> Floats:
        codes = pd.to_numeric(pd.Series(self._words(column), dtype=object), errors="coerce")
        return codes.dropna().to_numpy(float)

    def place(self, column: int, position: int) -> str:
        return self.table.place(column, position)

    def texts(self, column: int) -> tuple[Any, "pd.Series[str]"]:
        """Each cell's index among the distinct trimmed texts, or -1 if it is missing; and those texts."""
        indices, distinct = pd.factorize(self.table.column(column))
        texts = pd.Series([normalize("NFC", as_typed(value).strip()) for value in distinct], dtype=object)
        missing = texts.map(fold).isin(set(map(fold, self._words(column))))
        missing |= is_code(pd.to_numeric(texts, errors="coerce").to_numpy(float), self._codes(column))
        merged, kept = pd.factorize(texts.mask(missing))
        indices, texts = np.append(merged, -1)[indices], pd.Series(kept, dtype=object)
        check_for_errors(self.table, column, indices, texts)
        return indices, texts

    def numbers(self, column: int, remedy: str = "") -> Floats:
        """NaN where a cell is missing."""
        cells, name = self.table.column(column), self.table.names[column]
        if cells.dtype.kind == "m":
            self.notes.append(f"The durations in {shown(name)} were read as hours.")
            return cells.dt.total_seconds().to_numpy(float) / 3600
        values = cells.to_numpy(float, na_value=np.nan) if is_numeric(cells) else self._parsed(column, remedy)
        if self._declared and (coded := is_code(values, self._codes(column))).any():
            found, values = values[coded], np.where(coded, np.nan, values)
            inside = found[(found > np.fmin.reduce(values)) & (found < np.fmax.reduce(values))]
            if len(inside) and all(where != column for where, _ in self._declared):
                self.notes.append(
                    f"--missing blanked {len(inside):,} cells of {shown(name)} that lie among its other values. If "
                    f"{inside[0]:g} is a code in another column only, write --missing COLUMN={inside[0]:g}."
                )
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > LARGEST_VALUE:
            huge = np.abs(values) > LARGEST_VALUE
            value = values[huge.argmax()]
            what = "infinite" if np.isinf(value) else f"past the limit of {LARGEST_VALUE:g}"
            raise InputError(
                f"{self.place(column, int(huge.argmax()))}: {value:g} is {what}. Correct the cell or leave it empty."
            )
        return values

    def _parsed(self, column: int, remedy: str) -> Floats:
        indices, texts = self.texts(column)
        parsed = pd.to_numeric(self._with_decimal_points(texts), errors="coerce").to_numpy(float)
        if np.isnan(parsed).any():
            wrong = int(np.isnan(parsed).argmax())
            # One word for missing may fill most of a column, but labels come in several.
            is_word = ~texts.str.contains(r"\d").to_numpy(bool)
            words = is_word[indices[indices >= 0]].mean() if is_word.sum() > 1 else 0
            otherwise = f"Correct the cell, or declare it missing with --missing{remedy}."
            raise InputError(
                f"{self.place(column, (indices == wrong).argmax())}: {shown(texts[wrong])} is not a number. "
                + remedy_for(texts[wrong], self.table.names[column], words, otherwise)
            )
        return np.append(parsed, np.nan)[indices]

    def _with_decimal_points(self, texts: "pd.Series[str]") -> "pd.Series[str]":
        """1,234 and 1.234 could be thousands, and are read as decimals only where the file's habit shows it."""
        texts = texts.str.translate(PLAIN_SIGNS)
        commas, points = texts.str.contains(",", regex=False), texts.str.contains(".", regex=False)
        grouped = texts.str.fullmatch(THOUSANDS)
        if self.table.decimal_comma and points.any() and grouped[points].all():
            return texts.str.replace(",", ".").mask(points, "?")
        if self.table.decimal_comma or (not points.any() and not grouped[commas].all()):
            return texts.str.replace(",", ".")
        return texts

    def _is_guarded(self, column: int) -> bool:
        return self._all_real.isdisjoint((None, column))

    def check_for_codes(
        self, columns: Sequence[int], values: Floats, is_outcome: bool = False, may_be_scale: bool = True
    ) -> None:
        """`values` is (rows, columns). Times are no scale: weeks 0, 1, 2, 3 and 8 hold no code."""
        found: dict[float, str] = {}
        for column, own in zip(columns, values.T, strict=True):
            if self._is_guarded(column) and (labels := self.table.value_labels.get(self.table.names[column])):
                found |= {code: labels[code] for code in labelled_codes(own, labels)}
        if found:
            why = " and ".join(f"{code:g} is labelled {shown(label)}" for code, label in list(found.items())[:4])
            with_labels = [
                at for at, column in enumerate(columns) if self.table.names[column] in self.table.value_labels
            ]
            self._refuse_codes([columns[at] for at in with_labels], values[:, with_labels], list(found), why, False)
        self._check_values(columns, values, is_outcome, may_be_scale)

    def _check_values(self, columns: Sequence[int], values: Floats, is_outcome: bool, may_be_scale: bool) -> None:
        guarded = [at for at, column in enumerate(columns) if self._is_guarded(column)]
        if len(guarded) < len(columns):
            columns, values = [columns[at] for at in guarded], values[:, guarded]
        if not columns:
            return
        name = self.table.names[columns[0]]
        if fold(name) in self._known_limits:
            codes, why = codes_past(values, self._known_limits[fold(name)]), "it lies far outside the analysed values"
        else:
            low, high = (each.reduce(values, axis=None, initial=np.nan) for each in (np.fmin, np.fmax))
            codes, least, most = undeclared_codes(values, low, high, may_be_scale)
            why = f"the other values run from {least:g} to {most:g}"
            self.limits[name] = code_limits(values, low, high, may_be_scale)
        if codes:
            self._refuse_codes(columns, values, codes, why, in_every_column=is_outcome)

    def check_labels_for_codes(
        self, column: int, indices: Any, texts: "pd.Series[str]", may_be_scale: bool = True
    ) -> None:
        """For a column as `texts` gives it."""
        numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        numbers = np.where(np.abs(numbers) > LARGEST_VALUE, np.nan, numbers)
        values, codes = np.append(numbers, np.nan)[indices, None], numbers[np.isin(numbers, USUAL_CODES)]
        if not np.isnan(numbers).any():
            # A category with a label of its own shows in the results for what it is.
            self._check_values(
                [column], values, False, may_be_scale and self.table.names[column] not in self.table.value_labels
            )
        elif len(codes) and np.isfinite(numbers).sum() == len(codes) and self._is_guarded(column):
            self._refuse_codes([column], values, codes.tolist(), "the other values are words", in_every_column=False)

    def _refuse_codes(
        self, columns: Sequence[int], values: Floats, codes: list[float], why: str, in_every_column: bool
    ) -> NoReturn:
        row, at = np.argwhere(values == codes[0])[0]
        names = [self.table.names[column] for column in columns]
        written = {code: f"{code:.0f}" if code.is_integer() else f"{code:.7g}" for code in codes}
        # Elsewhere, a small code is likely to be a real score.
        declarations = [
            text if in_every_column or not 0 <= code < 100 else f"{name}={text}"
            for code, text in written.items()
            for name, column in zip(names, values.T, strict=True)
            if (column == code).any()
        ]
        listed = shlex.quote(",".join(dict.fromkeys([*self._missing, *declarations])))
        real = shlex.quote(f"{names[0]}=none") if len(names) == 1 else "none"
        raise InputError(
            f"{self.place(columns[at], row)}: {written[codes[0]]} looks like a missing-value code, since {why}. "
            f"Declare it with --missing {listed}, or add --missing {real} if the values are real."
        )


def check_for_errors(table: Table, column: int, indices: Any, texts: Any) -> None:
    """A spreadsheet's error is no category, and nobody's ID."""
    for at, text in enumerate(texts):
        if text.startswith(("#", "Err:")) and re.fullmatch(SPREADSHEET_ERROR, text):
            raise InputError(f"{table.place(column, (indices == at).argmax())}: {about_error(text)}")


def is_numeric(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iuf"
