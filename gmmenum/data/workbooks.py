"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd

from gmmenum.data.delimited import HEAD_LINES
from gmmenum.data.frames import from_frame
from gmmenum.data.remedies import UNCALCULATED
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, header_row, shown
from gmmenum.errors import InputError


def read_workbook(raw: bytes, request: Request, label: str, usual_sheet: str | None) -> Table:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    names = [name for name in book.sheet_names if fold(name) == fold(request.sheet or name)]
    if request.sheet and not names:
        raise InputError(
            f"{label} has no sheet {shown(request.sheet)}. Its sheets are {', '.join(map(shown, book.sheet_names))}."
        )
    # calamine has no merged cells for OpenDocument.
    has_merges = not _member(raw, "content.xml")
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names}
    heads = {name: sheet.to_python(skip_empty_area=False, nrows=HEAD_LINES) for name, sheet in sheets.items()}
    headers = {name: header_row(head, request.mentioned) for name, head in heads.items() if head}
    if not headers:
        raise InputError(f"{label} is empty.")
    most = max(score[0] for score, _ in headers.values())
    best = [name for name, (score, _) in headers.items() if score[0] == most]
    best = [name for name in best if fold(name) == fold(usual_sheet or "")] or best
    if most and len(best) > 1:
        raise InputError(f"The sheets {', '.join(map(shown, best))} all have these columns. Choose one with --sheet.")

    sheet, line = sheets[best[0]], headers[best[0]][1]
    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    formulas = list(_uncalculated(raw, best[0]))
    # A column of nothing but such formulas lies outside calamine's range.
    width = max([len(rows[0]), *(column + 1 for _, column in formulas)])
    rows += [[] for _ in range(len(rows), max((row + 1 for row, _ in formulas), default=0))]
    rows = [row + [None] * (width - len(row)) for row in rows]
    for row, column in formulas:
        rows[row][column] = UNCALCULATED
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else []:
        # A cell merged downwards holds for each of its rows. One merged across is not thereby several measurements.
        if left < width and top != line:
            for cells in rows[top + 1 : bottom + 1]:
                cells[left] = rows[top][left]
    header = pd.Index(["" if name is None else name for name in rows[line]], dtype=object)
    return from_frame(pd.DataFrame(rows[line + 1 :], columns=header, dtype=object).infer_objects(), line + 2)


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.time):
        return datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    # An error keeps its text, as it would in a CSV file.
    return None if value == "" else getattr(value, "value", value)


def _member(raw: bytes, name: str) -> bytes:
    """Empty where the workbook has no such part."""
    if not raw.startswith(b"PK"):
        return b""
    with ZipFile(io.BytesIO(raw)) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def _uncalculated(raw: bytes, sheet_name: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula that a program wrote and no spreadsheet has worked out."""
    if not (index := _member(raw, "xl/workbook.xml")):
        return
    sheet = next(
        each for each in ElementTree.fromstring(index).iterfind(".//{*}sheet") if each.get("name") == sheet_name
    )
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(raw, "xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    xml = _member(raw, target[1:] if target.startswith("/") else f"xl/{target}")
    if not re.search(rb"[<:]f[ >/]", xml):
        return
    # XlsxWriter stores 0 for every formula, and asks for the workbook to be calculated on opening.
    placeholders = ("", "0") if re.search(rb'fullCalcOnLoad="(1|true)"', index) else ("",)
    for cell in ElementTree.fromstring(xml).iterfind(".//{*}c[{*}f]"):
        if cell.findtext("{*}v", "") in placeholders and cell.get("t") not in ("str", "inlineStr", "s", "b"):
            letters = cell.attrib["r"].rstrip("0123456789")
            column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
            yield int(cell.attrib["r"][len(letters) :]) - 1, column - 1
