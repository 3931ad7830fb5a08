"""Text files: commas, semicolons, tabs or spaces."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gmmenum.data.cells import MISSING_WORDS, THOUSANDS
from gmmenum.data.ranges import expand_names
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, header_row, shown
from gmmenum.errors import InputError

DELIMITERS = ("\t", ";", ",", "|", " ")
HEAD_LINES = 100


@contextmanager
def _long_fields() -> Iterator[None]:
    """The csv module stops at 131,072 characters, which a free-text answer may pass."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_long_fields()
def read_delimited(raw: bytes, request: Request, source: str, path: Path | None, usual_names: Sequence[str]) -> Table:
    """A large file's time goes in copies, so the bytes stay whole and each reader seeks to its place.

    `usual_names` serve if the file turns out to have no header.
    """
    data, notes = (raw, []) if raw.isascii() and not request.encoding else _as_utf8(raw, request.encoding, source)
    if b"\0" in data:
        raise InputError(
            f"{source} is not a text file. Save it as CSV, give it its proper ending, or name its --encoding."
        )
    head = list(islice(_lines(data, 0), HEAD_LINES))
    if not any(line.strip() for line in head):
        raise InputError(f"{source} is empty.")
    try:
        delimiter, names, first, has_header = _layout(head, request, usual_names)
        start, n_before = len("".join(head[:first]).encode()), first + has_header
        decimal_comma = delimiter != "," and _uses_decimal_commas(head[n_before:], delimiter)
        parse = partial(_parse, data, start, delimiter, len(names), has_header, decimal_comma, n_before)
        labels = {fold(name) for name in (request.is_long and request.id, request.cluster, request.strata) if name}
        ids = [at for at, name in enumerate(names) if fold(name) in labels]
        is_plain = _is_plainly_rectangular(data, start, delimiter, len(names))
        if not is_plain:
            _check_widths(data, start, delimiter, len(names), first)
        return Table(
            names,
            parse(ids, path if is_plain and data is raw and not first else None),
            decimal_comma,
            reread=parse,
            notes=notes,
        )
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"{source} cannot be read as a table ({str(error).strip()}). Look for an unclosed quote."
        ) from None


def _as_utf8(raw: bytes, encoding: str | None, source: str) -> tuple[bytes, list[str]]:
    from ftfy import guess_bytes

    try:
        text, guess = (raw.decode(encoding), encoding) if encoding else guess_bytes(raw)
        note = f"The file was read as {guess.removeprefix('sloppy-')}. If its letters look wrong, give --encoding."
        is_ready = guess == "utf-8" and not text.startswith("\ufeff")
        return raw if is_ready else text.removeprefix("\ufeff").encode(), [] if encoding or "utf" in guess else [note]
    except LookupError:
        raise InputError(
            f"--encoding cannot be {shown(encoding)}. Give a name such as utf-8, cp1251, shift_jis or gbk."
        ) from None
    except ValueError as error:
        raise InputError(f"{source} cannot be decoded ({error}). Give its encoding with --encoding.") from None


def _stream(data: bytes, start: int) -> io.BytesIO:
    stream = io.BytesIO(data)
    stream.seek(start)
    return stream


def _lines(data: bytes, start: int) -> Iterator[str]:
    return io.TextIOWrapper(_stream(data, start), "utf-8", newline="")


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _layout(head: list[str], request: Request, usual_names: Sequence[str]) -> tuple[str, list[str], int, bool]:
    """The delimiter, the column names, the table's first line, and whether that is a header."""
    readings = {each: [next(_rows([line.rstrip("\r\n")], each), []) for line in head] for each in DELIMITERS}
    found = {each: header_row(rows, request.mentioned) for each, rows in readings.items()}
    if request.names or (usual_names and not any(score[0] for score, _ in found.values())):
        names = expand_names(request.names or usual_names)
        first = next(i for i, line in enumerate(head) if line.strip())
        delimiter = min(DELIMITERS, key=lambda each: abs(len(readings[each][first]) - len(names)))
        has_header = list(map(fold, readings[delimiter][first])) == list(map(fold, names))
        return delimiter, names, first, has_header
    # Spaces delimit only where nothing else does: names and titles have them too.
    delimiter = max(
        DELIMITERS, key=lambda each: (found[each][0][1] > 1, found[each][0][0], each != " ", found[each][0][1])
    )
    line = found[delimiter][1]
    names = [name.strip() for name in readings[delimiter][line]]
    while names and not names[-1]:
        names.pop()
    return delimiter, names or [""], line, True


def _is_plainly_rectangular(data: bytes, start: int, delimiter: str, width: int) -> bool:
    """Whether every line has just the header's count of delimiters, and none of them is in quotes."""
    whole, marks = np.frombuffer(data, np.uint8), (delimiter + "\n" + '"' * (b'"' in data)).encode()
    chunks = (whole[at : at + 2**16] for at in range(start, len(whole), 2**16))
    kept = (chunk.compress(reduce(np.logical_or, [chunk == mark for mark in marks])).tobytes() for chunk in chunks)
    skeleton = b"".join(kept) + b"\n" * (not data.endswith(b"\n"))
    skeleton = skeleton.replace(b'""', b"") if b'"' in marks else skeleton
    return delimiter != " " and skeleton == (delimiter * (width - 1) + "\n").encode() * (len(skeleton) // width)


def _check_widths(data: bytes, start: int, delimiter: str, width: int, n_skipped: int) -> None:
    """pandas pads a short row, which would move its values to the wrong waves without a word."""
    for number, row in enumerate(_rows(_lines(data, start), delimiter), n_skipped + 1):
        if len(row) != width and "".join(row[width:] if len(row) > width else row).strip():
            if "\n" in row[-1] or "\r" in row[-1]:
                raise csv.Error(f"row {number} runs on over later lines")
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


def _parse(
    data: bytes,
    start: int,
    delimiter: str,
    width: int,
    has_header: bool,
    decimal_comma: bool,
    n_before: int,
    as_typed: list[int],
    path: Path | None = None,
) -> pd.DataFrame:
    """The columns `as_typed` stay text. `path` holds the same bytes, and lets pandas parse on several threads."""
    columns = list(range(width))
    missing: dict[Any, list[str]] = {column: [""] if column in as_typed else list(MISSING_WORDS) for column in columns}
    with warnings.catch_warnings():
        # Cells reads a column of mixed types one distinct value at a time.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        cells = pd.read_csv(
            path or _stream(data, start),
            compression=None,
            sep=r"\s+" if delimiter == " " else delimiter,
            header=0 if has_header else None,
            names=columns,
            usecols=None if path else columns,
            index_col=False,
            dtype=dict.fromkeys(as_typed, object),
            decimal="," if decimal_comma else ".",
            na_values=missing,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=b" " in data,  # it makes parsing half as slow again
        )
    cells.index += n_before + 1
    return cells
