"""Rows that are not people: empty ones, further headers and summaries."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from gmmenum.data.cells import MISSING_WORDS, is_numeric
from gmmenum.data.remedies import PLAIN_NUMBER, SPREADSHEET_ERROR, WITH_UNIT
from gmmenum.data.table import Table, as_typed, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "std", "stdev", "min", "max"}
STATISTICS = SUMMARY_WORDS | {"m", "sd", "se", "sem", "n", "count", "avg", "variance", "minimum", "maximum", "std dev"}
MOST_LABEL_ROWS = 3
EDGE = 8  # rows at each end in which to look
MOST_HAND_MADE_ROWS = 100_000
_BLANKS = set(map(fold, MISSING_WORDS))


def _text(value: object) -> str:
    """Empty for a missing cell."""
    text = "" if value is None or value is pd.NaT else as_typed(value).strip()
    return "" if fold(text) in _BLANKS else text


def _rows(numbers: Sequence[int]) -> str:
    return f"Row {numbers[0]}" if len(numbers) == 1 else f"Rows {', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


def drop_empty_rows(table: Table) -> None:
    empty = table.cells
    # Numeric columns first: they rule out most rows at no cost.
    for column in np.argsort([kind.kind not in "iuf" for kind in empty.dtypes]).tolist():
        if empty.empty:
            return
        values = empty[column]
        empty = empty[values.isna() if is_numeric(values) else values.isna() | (values.astype(str).str.strip() == "")]
    table.cells = table.cells.drop(index=empty.index)


def drop_label_rows(table: Table) -> None:
    """Survey tools put questions or units below the header: words, in every column that goes on with numbers."""
    head = [list(map(_text, row)) for row in table.cells.head(MOST_LABEL_ROWS + 20).to_numpy(object)]
    is_number = np.array([[bool(re.fullmatch(PLAIN_NUMBER, cell)) for cell in row] for row in head])
    count = int(is_number.any(axis=1).argmax())
    if not 0 < count <= MOST_LABEL_ROWS:
        return
    is_filled = np.array(head, object)[count:] != ""
    numeric = np.flatnonzero(is_number[count:].any(axis=0) & (is_number[count:] == is_filled).all(axis=0))
    for row in head[:count]:
        words = [row[at] for at in numeric if not re.fullmatch(f"|{WITH_UNIT}|{SPREADSHEET_ERROR}|[<>].*", row[at])]
        if len(words) < max(2, 0.6 * len(numeric)):
            return
    held = "holds labels and no numbers, and was" if count == 1 else "hold labels and no numbers, and were"
    table.notes.append(f"{_rows(table.cells.index[:count].tolist())} {held} read as part of the header.")
    table.cells = table.cells.iloc[count:]


def check_marked_rows(table: Table, id_column: int | None, first_is_read: bool) -> None:
    """Refuses rows at either end that a word marks as something other than a person.

    Without IDs, the first column may label the rows, unless it is read as data.
    """
    cells, marks = table.cells, dict[Any, str]()
    for column in (column for column in cells.columns if cells[column].dtype.kind == "O"):
        values = cells[column]
        for row, value in values.tail(EDGE).items():
            # A word that recurs is a category, such as average.
            if isinstance(value, str) and _word(value) in SUMMARY_WORDS and (values == value).sum() == 1:
                marks[row] = value
    labels = cells[id_column or 0]
    if labels.dtype.kind == "O" and (id_column is not None or (not first_is_read and _tells_people_apart(labels))):
        marks |= _odd_labels(labels)
    if marks:
        rows = sorted(marks)
        one = len(rows) == 1
        raise InputError(
            f"{_rows(rows)}, marked {', '.join(shown(marks[row]) for row in rows)}, "
            f"{'looks like a summary or a heading, and not a person' if one else 'look like summaries or headings'}. "
            f"Remove {'it' if one else 'them'}; or, if {'it is a person' if one else 'they are people'}, use IDs like "
            "the others'."
        )


def _word(text: str) -> str:
    return fold(text).rstrip(":").replace(".", "")


def _tells_people_apart(labels: "pd.Series[Any]") -> bool:
    return labels.head(1000).map(_text).duplicated().mean() < 0.1


def _odd_labels(labels: "pd.Series[Any]") -> dict[Any, str]:
    """At each end, the IDs without a digit where all the others have one, and the names of statistics."""
    sample = labels if len(labels) <= 1000 else pd.concat([labels.head(500), labels.tail(500)])
    texts = [(row, text) for row, text in sample.map(_text).items() if text]
    wordy = {row for row, text in texts if not re.search(r"\d", text) and not re.fullmatch(SPREADSHEET_ERROR, text)}
    ends = [dict(takewhile(lambda each: each[0] in wordy, order)) for order in (texts, texts[::-1])]
    odd = ends[0] | ends[1]
    # In a long file, a word on several rows is a person's name.
    if len(odd) == len(wordy) <= min(2 * EDGE, len(texts) / 2) and len(set(odd.values())) == len(odd):
        return odd
    last = dict(takewhile(lambda each: _word(each[1]) in STATISTICS, texts[::-1]))
    return last if len(set(last.values())) == len(last) > 1 else {}


def check_unmarked_rows(table: Table, outcomes: Floats, id_column: int | None) -> None:
    """In a wide table, refuses end rows that alone lack an ID, or that are statistics of the rows above."""
    if not 10 < len(outcomes) <= MOST_HAND_MADE_ROWS:
        return
    filled = np.flatnonzero(~np.isnan(outcomes).all(axis=1))
    for at in filled[10:][-EDGE:]:
        if name := _statistic(outcomes[at], outcomes[:at]):
            raise InputError(
                f"Row {table.cells.index[at]} holds each wave's {name} over the rows above, so it looks like a summary "
                "and not a person. Remove it, and any others below it."
            )
    if id_column is not None and len(filled) > 10:
        blank = table.cells[id_column].isna().to_numpy()[filled]
        if 0 < blank.sum() <= EDGE and blank.sum() == blank.argmin() + blank[::-1].argmin():
            rows = table.cells.index[filled[blank]].tolist()
            raise InputError(
                f"{_rows(rows)} alone {'has' if len(rows) == 1 else 'have'} no ID, as a heading or a summary at the "
                "table's edge would. Remove what is not a person, and give each person an ID."
            )


def _statistic(row: Floats, above: Floats) -> str | None:
    count = np.count_nonzero(~np.isnan(above), axis=0)
    if (usable := ~np.isnan(row) & (count > 1)).sum() < 3:
        return None
    row, above, count = row[usable], above[:, usable], count[usable]
    mean, deviation = np.nanmean(above, axis=0), np.nanstd(above, axis=0, ddof=1)
    # A person may well score a whole number that is the mean, but not one that is outside everyone's range.
    is_fractional, is_outside = (row % 1 != 0).any(), (np.abs(row) > np.nanmax(np.abs(above), axis=0)).any()
    statistics = {"mean": mean, "SD": deviation} if is_fractional and len(np.unique(above)) > 20 else {}
    statistics |= {"mean": mean} if is_fractional and not np.isin(row, above).any() else {}
    statistics |= {"sum": mean * count, "count": count} if is_outside else {}
    return next((name for name, each in statistics.items() if (np.abs(row - each) < 0.01 * deviation).all()), None)
