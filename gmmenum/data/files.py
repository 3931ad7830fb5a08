"""From a path, an open file, standard input or a data frame to a table."""

import gzip
import hashlib
import io
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Protocol

import pandas as pd

from gmmenum.data.delimited import HEAD_LINES, read_delimited
from gmmenum.data.frames import from_arrow, from_users_frame, read_parquet
from gmmenum.data.limits import MOST_FILE_BYTES, check_rows
from gmmenum.data.packages import read_package
from gmmenum.data.request import Request, encodable
from gmmenum.data.stray_rows import drop_empty_rows, drop_label_rows
from gmmenum.data.table import Table
from gmmenum.data.workbooks import read_workbook
from gmmenum.errors import InputError

# Each binary format's name, endings and first bytes.
FORMATS = {
    "workbook": ("a workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
    "sav": ("an SPSS file", (".sav", ".zsav"), (b"$FL2", b"$FL3")),
    "dta": ("a Stata file", (".dta",), (b"<stata_dta>",)),
    "sas7bdat": ("a SAS file", (".sas7bdat",), (bytes(12) + b"\xc2\xea\x81\x60",)),
    "xport": ("a SAS transport file", (".xpt",), (b"HEADER RECORD*******LIB",)),
    "parquet": ("a Parquet file", (".parquet", ".pq"), (b"PAR1\x15",)),
}
GZIP = b"\x1f\x8b"
CHUNK_BYTES = 1 << 26


class ArrowTable(Protocol):
    """Such as a Polars frame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source = pd.DataFrame | ArrowTable | str | os.PathLike[str] | IO[bytes] | IO[str]


def read_table(source: Source, request: Request, earlier: Request | None = None) -> Table:
    """Where a file leaves its encoding, names or sheet open, those of an `earlier` request serve."""
    if isinstance(source, pd.DataFrame):
        table = from_users_frame(source)
    elif isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        table = _read_file(source, request, earlier or request)
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        with _reading("The data", "a table"):
            table = from_users_frame(from_arrow(source))
    else:
        raise InputError(
            f"The data must be a pandas or Polars DataFrame, a path or an open file, not {type(source).__name__}."
        )
    if request.is_long or table.source is None:
        drop_empty_rows(table)
    if table.cells.empty:
        raise InputError("The table has column names but no rows of data.")
    drop_label_rows(table)
    check_rows(len(table.cells), request.is_long)
    return table


def source_name(source: Source) -> str:
    """What the command that repeats an analysis calls the data."""
    return encodable(Path(name).name) if (name := _file_name(source)) else "DATA.csv"


def _file_name(source: object) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else ""


def _read_file(source: Any, request: Request, earlier: Request) -> Table:
    name = _file_name(source)
    label = "Standard input" if name == "-" else encodable(name) or "The file"
    ending = Path(name.lower().removesuffix(".gz")).suffix
    try:
        with _opened(source, label) as stream:
            raw = content = _read_within_limits(stream, request, ending)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {encodable(name) or 'the file'}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if raw.startswith(GZIP):
        with _reading(label, "a gzipped file"):
            content = _read_within_limits(gzip.GzipFile(fileobj=io.BytesIO(raw)), request, ending)
    format = _format(ending, content)
    if request.names and format:
        raise InputError(f"--names is for text files without a header; {label} has column names of its own.")
    with ThreadPoolExecutor(1) as background:
        digest = background.submit(hashlib.sha256, raw)
        if format:
            with _reading(label, FORMATS[format][0]):
                table = _read_binary(content, format, request, label, earlier.sheet)
        else:
            on_disk = content is raw and name != "-" and not hasattr(source, "read") and Path(name).is_file()
            encoding = "utf-8" if isinstance(source, io.TextIOBase) else request.encoding or earlier.encoding
            path = Path(name).resolve() if on_disk else None
            table = read_delimited(content, replace(request, encoding=encoding), label, path, earlier.names)
    table.sha256 = digest.result().hexdigest()
    return table


@contextmanager
def _opened(source: Any, label: str) -> Iterator[Any]:
    if hasattr(source, "read"):
        yield source
    elif os.fspath(source) == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe the data in, or name a file in place of -.")
        yield sys.stdin.buffer
    else:
        path = Path(os.fsdecode(source))
        if path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"{label} is larger than the limit of {MOST_FILE_BYTES // 10**9} GB.")
        with path.open("rb") as stream:
            yield stream


def _format(ending: str, content: bytes) -> str | None:
    """None for text."""
    by_ending = (format for format, (_, endings, _) in FORMATS.items() if ending in endings)
    by_content = (format for format, (_, _, starts) in FORMATS.items() if content.startswith(starts))
    return next(by_content, None) or next(by_ending, None)


def _read_within_limits(stream: Any, request: Request, ending: str) -> bytes:
    chunks: list[bytes] = []
    n_lines = 0
    while chunk := stream.read(CHUNK_BYTES):
        chunks.append(chunk.encode() if isinstance(chunk, str) else chunk)
        # What fits in one chunk is parsed quickly enough to count its rows afterwards.
        if len(chunk) == CHUNK_BYTES and not _format(ending, chunks[0]) and not chunks[0].startswith(GZIP):
            n_lines += chunks[-1].count(b"\n")
            check_rows(n_lines - HEAD_LINES, request.is_long)
        if sum(map(len, chunks)) > MOST_FILE_BYTES:
            raise InputError(f"The input is larger than the limit of {MOST_FILE_BYTES // 10**9} GB.")
    return b"".join(chunks)


def _read_binary(content: bytes, format: str, request: Request, label: str, usual_sheet: str | None) -> Table:
    if format == "workbook":
        return read_workbook(content, request, label, usual_sheet)
    return read_parquet(content, request) if format == "parquet" else read_package(content, format, request)


@contextmanager
def _reading(label: str, kind: str) -> Iterator[None]:
    """The readers of binary formats fail on a damaged file in many ways."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        remedy = "Give its encoding with --encoding" if isinstance(error, UnicodeError) else "Save it again, or as CSV"
        raise InputError(f"{label} cannot be read as {kind} ({error}). {remedy}.") from None
