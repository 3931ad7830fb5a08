"""Text files: commas, semicolons, tabs or spaces."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from gmmenum.data.cells import MISSING_WORDS, THOUSANDS
from gmmenum.data.ranges import expand_names
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, header_row
from gmmenum.errors import InputError

DELIMITERS = ("\t", ";", ",", "|", " ")
HEAD_LINES = 100


def read_delimited(raw: bytes, request: Request, source: str, id_column: str | None) -> Table:
    """`id_column` is kept as typed."""
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf")).best()
    text = "\0" if match is None else str(match)
    if "\0" in text:
        raise InputError(
            f"{source} is not a text file. Save it as CSV, or give it its proper ending: .xlsx, .sav or .dta."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    *head, _ = text.split("\n", HEAD_LINES) if text.count("\n", 0, 50_000_000) > HEAD_LINES else [*text.split("\n"), ""]
    if not any(line.strip() for line in head):
        raise InputError(f"{source} is empty.")
    try:
        delimiter, names, n_skipped = _layout(head, request)
        body = text[sum(len(line) + 1 for line in head[:n_skipped]) :]
        if delimiter == " ":
            body = body.replace("\t", " ")
        data = body.encode()
        _check_widths(data, delimiter, len(names), n_skipped)
        decimal_comma = delimiter != "," and _uses_decimal_commas(head[n_skipped:], delimiter)
        cells = _parse(data, delimiter, names, decimal_comma, id_column)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"{source} cannot be read as a table ({str(error).strip()}). Look for an unclosed quote."
        ) from None
    cells.index += n_skipped + 1
    return Table(names, cells, decimal_comma)


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _layout(head: list[str], request: Request) -> tuple[str, list[str], int]:
    """The delimiter, the column names, and how many lines come before the data."""
    readings = {each: [next(_rows([line], each), []) for line in head] for each in DELIMITERS}
    if request.names:
        names = expand_names(request.names)
        first = next(i for i, line in enumerate(head) if line.strip())
        delimiter = min(DELIMITERS, key=lambda each: abs(len(readings[each][first]) - len(names)))
        has_header = list(map(fold, readings[delimiter][first])) == list(map(fold, names))
        return delimiter, names, first + has_header
    found = {each: header_row(rows, request.mentioned) for each, rows in readings.items()}
    # Spaces delimit only where nothing else does: names and titles have them too.
    delimiter = max(
        DELIMITERS, key=lambda each: (found[each][0][1] > 1, found[each][0][0], each != " ", found[each][0][1])
    )
    line = found[delimiter][1]
    names = [name.strip() for name in readings[delimiter][line]]
    while names and not names[-1]:
        names.pop()
    return delimiter, names or [""], line + 1


def _check_widths(data: bytes, delimiter: str, width: int, n_skipped: int) -> None:
    """pandas pads a short row, which would move its values to the wrong waves without a word."""
    skeleton = data.translate(None, bytes(set(range(256)) - {ord(delimiter), ord("\n")})).rstrip(b"\n") + b"\n"
    if delimiter != " " and skeleton == (delimiter * (width - 1) + "\n").encode() * (
        data.rstrip(b"\n").count(b"\n") + 1
    ):
        return
    for number, row in enumerate(_rows(io.StringIO(data.decode()), delimiter), n_skipped + 1):
        if len(row) != width and "".join(row[width:] if len(row) > width else row).strip():
            raise InputError(
                f"Row {number} has {len(row)} cell{'s' * (len(row) != 1)}, but there are {width} column names. "
                "Give each row one cell per column, leaving missing ones empty, and remove any notes below the data."
            )


def _uses_decimal_commas(lines: list[str], delimiter: str) -> bool:
    rows = [[cell.strip() for cell in row] for row in _rows(lines, delimiter)]
    commas = [cell for row in rows for cell in row if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell)]
    points = [cell for row in rows for cell in row if re.fullmatch(r"[-+]?\d*\.\d+", cell)]
    if points and all(re.fullmatch(THOUSANDS, cell) for cell in points):
        # 1.167 above 637 in one column shows points that group thousands.
        for column in zip_longest(*rows, fillvalue=""):
            if not set(column).isdisjoint(points) and any(re.fullmatch(r"[1-9]\d\d", cell) for cell in column):
                return True
    if delimiter == ";" and not points:
        return bool(commas)
    return any(not re.fullmatch(THOUSANDS, cell) for cell in commas)


def _parse(data: bytes, delimiter: str, names: list[str], decimal_comma: bool, id_column: str | None) -> pd.DataFrame:
    columns = list(range(len(names)))
    ids = [column for column in columns if id_column and fold(names[column]) == fold(id_column)]
    missing: dict[Any, list[str]] = {column: [""] if column in ids else list(MISSING_WORDS) for column in columns}
    if not data or data.isspace():
        return pd.DataFrame(columns=columns)
    with warnings.catch_warnings():
        # Cells reads a column of mixed types one distinct value at a time.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        return pd.read_csv(
            # pandas sizes the table by its first row, which may be blank.
            io.BytesIO(delimiter.join(map(str, columns)).encode() + b"\n" + data),
            sep=r"\s+" if delimiter == " " else delimiter,
            header=0,
            names=columns,
            usecols=columns,
            index_col=False,
            dtype=dict.fromkeys(ids, object),
            decimal="," if decimal_comma else ".",
            na_values=missing,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
