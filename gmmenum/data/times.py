"""Columns of times: numbers as they are, and dates as the time since each person's first."""

import re

import numpy as np
import pandas as pd

from gmmenum.data.cells import Cells, is_numeric
from gmmenum.data.people import People
from gmmenum.data.remedies import DATE_LIKE
from gmmenum.data.request import DAYS_PER_UNIT
from gmmenum.data.table import shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

YEAR_MONTH = r"((?:19|20)\d\d)[-/m]?(0[1-9]|1[0-2])"
PACKED_DATE = YEAR_MONTH + r"(0[1-9]|[12]\d|3[01])?"
DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
FORMATS = ("ISO8601", *(day + clock for day in (*DAYS, "%b %d, %Y", "%B %d, %Y") for clock in CLOCKS))
EARLIEST_DAY, LATEST_DAY = np.array(["1900-01-01", "2099-01-01"], "datetime64[D]").astype(float)


def read_times(cells: Cells, columns: list[int], unit: str | None, people: People) -> Floats:
    """(rows, columns), with NaN where missing."""
    if unit is None:
        for column in columns:
            _refuse_dates(cells, column)
        times = np.column_stack([cells.numbers(column) for column in columns])
        cells.check_for_codes(columns, times, may_be_scale=False)
        return times
    if all(cells.table.cells[column].dtype.kind == "m" for column in columns):
        seconds = np.column_stack([cells.table.cells[column].dt.total_seconds() for column in columns])
        return (seconds / 86400 / DAYS_PER_UNIT[unit]).round(9)
    days, by_month = _days(cells, columns)
    first = np.fmin.reduce(days, axis=1)
    if people.of_row is not None:
        first = pd.Series(first).groupby(people.of_row).transform("min").to_numpy()
    cells.notes.insert(0, f"Time is in {unit} since each person's first {'month' if by_month else 'date'}.")
    # Rounding makes equal intervals equal times, whichever day they began on.
    return ((days - first[:, None]) / DAYS_PER_UNIT[unit]).round(9)


def _refuse_dates(cells: Cells, column: int) -> None:
    values = cells.table.cells[column]
    if values.dtype.kind == "m":
        raise InputError(f"Column {shown(cells.table.names[column])} holds durations. Choose a --time-unit.")
    if is_numeric(values) and not (values >= 190001).any():
        return
    indices, texts = cells.texts(column)
    if len(texts) and (re.match(DATE_LIKE, texts[0]) or texts.str.fullmatch(PACKED_DATE).all()):
        raise InputError(
            f"{cells.place(column, int((indices == 0).argmax()))}: {shown(texts[0])} looks like a date. Add "
            "--time-unit days, weeks, months or years to count time from each person's first date. If it is no date, "
            "rescale the column."
        )


def _days(cells: Cells, columns: list[int]) -> tuple[Floats, bool]:
    """Days since 1970, and whether the dates are only months. One spelling holds for all the columns."""
    read = [cells.texts(column) for column in columns]
    texts = pd.concat([each for _, each in read], ignore_index=True)
    starts = np.cumsum([0, *(len(each) for _, each in read)])
    indices = np.column_stack([np.where(at < 0, -1, at + start) for (at, _), start in zip(read, starts, strict=False)])

    def place(text: int) -> str:
        row, at = np.argwhere(indices == text)[0]
        return f"{cells.place(columns[at], row)}: {shown(texts[text])}"

    if by_month := bool(texts.str.fullmatch(YEAR_MONTH).all()):
        year, month = texts.str.extract(YEAR_MONTH).to_numpy(float).T
        return np.append(((year - 1970) * 12 + month - 1) * DAYS_PER_UNIT["months"], np.nan)[indices], by_month
    # pandas would take a bare 2020 for a date.
    dated = texts.where(texts.str.match(DATE_LIKE) | texts.str.fullmatch(r"\d{8}"))
    readings = [
        _parsed(dated, format) for format in FORMATS if format == FORMATS[0] or np.isfinite(_parsed(dated[:1], format))
    ]
    best, *rivals = sorted(readings, key=lambda days: np.isnan(days).sum())
    if np.isnan(best).any():
        raise InputError(
            f"{place(int(np.isnan(best).argmax()))} is not a date, or is not written like the others. Write dates as "
            "2020-01-31; or, if the times are numbers, leave --time-unit out."
        )
    if (wild := (best <= EARLIEST_DAY) | (best >= LATEST_DAY)).any():
        raise InputError(
            f"{place(int(wild.argmax()))} looks like a code for a missing date. Empty the cell, or declare it with "
            "--missing."
        )
    for other in rivals:
        if not np.isnan(other).any() and (other != best).any():
            raise InputError(
                f"{place(int((other != best).argmax()))} could have the day or the month first. Write dates as "
                "2020-01-31."
            )
    return np.append(best, np.nan)[indices], by_month


def _parsed(texts: "pd.Series[str]", format: str) -> Floats:
    dates = pd.to_datetime(texts, format=format, errors="coerce", utc=True)
    return ((dates - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)).to_numpy(float)
