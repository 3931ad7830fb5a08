"""Excel and OpenDocument workbooks."""

import datetime
import io
from typing import Any

import pandas as pd

from gmmenum.data.delimited import HEAD_LINES
from gmmenum.data.frames import from_frame
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, header_row, shown
from gmmenum.data.workbook_xml import Place, errors_and_merges, is_open_document, uncalculated
from gmmenum.errors import InputError


def read_workbook(raw: bytes, request: Request, label: str, usual_sheet: str | None) -> Table:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    names = [name for name in book.sheet_names if fold(name) == fold(request.sheet or name)]
    if request.sheet and not names:
        raise InputError(
            f"{label} has no sheet {shown(request.sheet)}. Its sheets are {', '.join(map(shown, book.sheet_names))}."
        )
    is_excel = not is_open_document(raw)
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=is_excel) for name in names}
    heads = {name: sheet.to_python(skip_empty_area=False, nrows=HEAD_LINES) for name, sheet in sheets.items()}
    headers = {name: header_row(head, request.mentioned) for name, head in heads.items() if head}
    if not headers:
        raise InputError(f"{label} is empty.")
    most = max(score[0] for score, _ in headers.values())
    best = [name for name, (score, _) in headers.items() if score[0] == most]
    best = [name for name in best if fold(name) == fold(usual_sheet or "")] or best
    if most and len(best) > 1:
        raise InputError(f"The sheets {', '.join(map(shown, best))} all have these columns. Choose one with --sheet.")

    name = best[0]
    sheet, line = sheets[name], headers[name][1]
    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    marks, merges = (uncalculated(raw, name), sheet.merged_cell_ranges) if is_excel else errors_and_merges(raw, name)
    rows = _with_marks(rows, marks)
    for (top, left), (bottom, _) in merges:
        # A cell merged downwards holds for each of its rows. One merged across is not thereby several measurements.
        if left < len(rows[0]) and top != line:
            # Some writers overstate the span, so a cell with a value of its own ends it.
            for cells in rows[top + 1 : bottom + 1]:
                if cells[left] is not None:
                    break
                cells[left] = rows[top][left]
    header = pd.Index(["" if name is None else name for name in rows[line]], dtype=object)
    return from_frame(pd.DataFrame(rows[line + 1 :], columns=header, dtype=object).infer_objects(), line + 2)


def _with_marks(rows: list[list[Any]], marks: dict[Place, str]) -> list[list[Any]]:
    """calamine takes the marked cells for empty, so they may lie outside its range."""
    width = max([len(rows[0]), *(column + 1 for _, column in marks)])
    height = max([len(rows), *(row + 1 for row, _ in marks)])
    rows = [row + [None] * (width - len(row)) for row in rows + [[]] * (height - len(rows))]
    for (row, column), mark in marks.items():
        rows[row][column] = mark
    return rows


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.time):
        return datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    # An error keeps its text, as it would in a CSV file.
    return None if value == "" else getattr(value, "value", value)
