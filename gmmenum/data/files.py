"""From a path, standard input or a data frame to a table."""

import hashlib
import io
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from gmmenum.data.delimited import HEAD_LINES, read_delimited
from gmmenum.data.limits import MOST_FILE_BYTES, MOST_LONG_ROWS, MOST_PEOPLE
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, header_row, shown
from gmmenum.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PACKAGES = {".sav": "read_sav", ".zsav": "read_sav", ".dta": "read_dta"}
CHUNK_BYTES = 1 << 26
Source = pd.DataFrame | str | Path


def read_table(source: Source, request: Request) -> Table:
    if isinstance(source, pd.DataFrame):
        named = [name for name in source.index.names if name is not None and name not in source.columns]
        table = _from_frame(source.reset_index(named) if named else source, first_row=1)
        table.source_index = source.index
        table.sha256 = hashlib.sha256(
            pd.util.hash_pandas_object(table.cells.astype(str)).to_numpy().tobytes()
        ).hexdigest()
    else:
        table = _read_file(Path(source), request)
    if request.is_long or table.source_index is None:
        table.cells = _without_empty_rows(table.cells)
    if table.cells.empty:
        raise InputError("The table has column names but no rows of data.")
    _check_rows(len(table.cells), request)
    return table


def source_name(source: Source) -> str:
    """What the command that repeats an analysis calls the data."""
    return Path(source).name if isinstance(source, str | Path) else "DATA.csv"


def _check_rows(n_rows: int, request: Request) -> None:
    most, unit = (MOST_LONG_ROWS, "rows") if request.is_long else (MOST_PEOPLE, "people")
    if n_rows > most:
        raise InputError(f"The data have more than {most:,} {unit}, which is the limit. Analyse a random sample.")


def _read_file(path: Path, request: Request) -> Table:
    suffix, label = path.suffix.lower(), "Standard input" if str(path) == "-" else str(path)
    is_text = suffix not in (*WORKBOOKS, *PACKAGES)
    if request.names and not is_text:
        raise InputError(f"--names is for text files without a header; {label} has column names of its own.")
    try:
        if str(path) != "-" and path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"{label} is larger than the limit of {MOST_FILE_BYTES // 10**9} GB.")
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            raw = _read_within_limits(stream, request, is_text)
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}.") from None
    with ThreadPoolExecutor(1) as background:
        digest = background.submit(hashlib.sha256, raw)
        if is_text:
            table = read_delimited(raw, request, label, path.resolve() if str(path) != "-" and path.is_file() else None)
        else:
            table = _read_workbook(raw, request, label) if suffix in WORKBOOKS else _read_package(raw, request, path)
    table.sha256 = digest.result().hexdigest()
    return table


def _read_within_limits(stream: BinaryIO, request: Request, is_text: bool) -> bytes:
    chunks, n_lines = [], 0
    while chunk := stream.read(CHUNK_BYTES):
        chunks.append(chunk)
        # What fits in one chunk is parsed quickly enough to count its rows afterwards.
        n_lines += chunk.count(b"\n") if is_text and len(chunk) == CHUNK_BYTES else 0
        _check_rows(n_lines - HEAD_LINES, request)
        if sum(map(len, chunks)) > MOST_FILE_BYTES:
            raise InputError(f"The input is larger than the limit of {MOST_FILE_BYTES // 10**9} GB.")
    return b"".join(chunks)


@contextmanager
def _reading(label: str, kind: str) -> Iterator[None]:
    """The readers of binary formats fail on a damaged file in many ways."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{label} cannot be read as {kind} ({error}). Save it again, or as CSV.") from None


def _read_workbook(raw: bytes, request: Request, label: str) -> Table:
    with _reading(label, "a workbook"):
        sheets = pd.read_excel(io.BytesIO(raw), None, header=None, dtype=object, na_filter=False, engine="calamine")
    if request.sheet and not any(fold(name) == fold(request.sheet) for name in sheets):
        raise InputError(
            f"{label} has no sheet {shown(request.sheet)}. Its sheets are {', '.join(map(shown, sheets))}."
        )
    headers = {
        name: header_row(sheet.head(HEAD_LINES).to_numpy().tolist(), request.mentioned)
        for name, sheet in sheets.items()
        if len(sheet) and fold(name) == fold(request.sheet or name)
    }
    if not headers:
        raise InputError(f"{label} is empty.")
    most = max(score[0] for score, _ in headers.values())
    best = [name for name, (score, _) in headers.items() if score[0] == most]
    if most and len(best) > 1:
        raise InputError(f"The sheets {', '.join(map(shown, best))} all have these columns. Choose one with --sheet.")
    sheet, line = sheets[best[0]], headers[best[0]][1]
    cells = sheet.iloc[line + 1 :].set_axis(sheet.iloc[line].tolist(), axis=1)
    return _from_frame(cells.mask(cells == "").infer_objects(), first_row=line + 2)


def _read_package(raw: bytes, request: Request, path: Path) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, PACKAGES[path.suffix.lower()])
    with _reading(str(path), "a Stata file" if path.suffix.lower() == ".dta" else "an SPSS file"):
        _check_rows(read(io.BytesIO(raw), metadataonly=True)[1].number_rows or 0, request)
        frame, about = read(io.BytesIO(raw))
    table = _from_frame(frame, first_row=1)
    scales = {name for name, measure in about.variable_measure.items() if measure == "scale"}
    table.value_labels = {name: labels for name, labels in about.variable_value_labels.items() if name not in scales}
    return table


def _from_frame(frame: pd.DataFrame, first_row: int) -> Table:
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first_row, first_row + len(frame)), axis=0)
    return Table([str(name).strip() for name in frame.columns], cells)


def _without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    empty = cells
    # Numeric columns first: they rule out most rows at no cost.
    for column in sorted(cells.columns, key=lambda column: cells[column].dtype.kind not in "iuf"):
        if empty.empty:
            return cells
        values = empty[column]
        empty = empty[
            values.isna() if values.dtype.kind in "iuf" else values.isna() | (values.astype(str).str.strip() == "")
        ]
    return cells.drop(index=empty.index)
