"""The five output formats."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Callable
from typing import Any

import pandas as pd

from gmmenum.errors import InputError
from gmmenum.report.document import Block, Bullets, Document, Grid, Heading, Paragraph

WIDTH = 100
LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{}`"}
)


def render(
    format: str, document: Callable[[], Document], frame: Callable[[], pd.DataFrame], values: Callable[[], Any]
) -> str:
    """Only the source that the format needs is built."""
    if format == "json":
        return to_json(values())
    if format == "csv":
        return to_csv(frame())
    if format not in WRITERS:
        raise InputError(f"--format cannot be '{format}'. Choose from table, json, csv, markdown, latex.")
    return "\n\n".join(map(WRITERS[format], document())) + "\n"


def render_frame(frame: pd.DataFrame, format: str) -> str:
    def document() -> Document:
        rows = (row.values() for row in records(frame))
        cells = [
            ["" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in rows
        ]
        return [Grid(list(frame.columns), cells)]

    return render(format, document, lambda: frame, lambda: records(frame))


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def to_json(values: Any) -> str:
    return json.dumps(values, indent=1, allow_nan=False) + "\n"


def to_csv(frame: pd.DataFrame) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""

    def as_text(value: Any) -> Any:
        risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return "'" + value if risky and not re.fullmatch(r"[-+]?\d+(\.\d+)?", value) else value

    safe = frame.assign(
        **{str(name): frame[name].map(as_text) for name in frame.columns if frame[name].dtype.kind == "O"}
    )
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _table(grid: Grid, style: str, escape: Callable[[str], str]) -> str:
    import tabulate

    aligned = ["left" if column in grid.left else "right" for column in range(len(grid.headers))]
    headers, *rows = ([escape(cell) for cell in row] for row in (grid.headers, *grid.rows))
    # Its default padding would push a decision table past 100 columns, and only a global can change it.
    padding, tabulate.MIN_PADDING = tabulate.MIN_PADDING, 0
    try:
        return tabulate.tabulate(rows, headers, style, colalign=aligned if rows else None, disable_numparse=True)
    finally:
        tabulate.MIN_PADDING = padding


def _text(block: Block) -> str:
    def wrapped(text: str, first: str = "") -> str:
        # textwrap counts letters, and some take two columns.
        for width in range(WIDTH, WIDTH // 2 - 1, -1):
            lines = textwrap.wrap(
                _printable(text),
                width,
                initial_indent=first,
                subsequent_indent=" " * len(first),
                break_on_hyphens=False,
            )
            if all(_columns(line) <= WIDTH for line in lines):
                break
        return "\n".join(lines)

    match block:
        case Heading(text):
            return f"{wrapped(text)}\n{'=' * min(_columns(text), WIDTH)}"
        case Paragraph(text):
            return wrapped(text)
        case Bullets(items):
            return "\n".join(wrapped(item, "- ") for item in items)
        case Grid():
            return _table(block, "simple", _printable)
    return ""


def _markdown(block: Block) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _printable(text))

    match block:
        case Heading(text):
            return f"## {escape(text)}"
        case Paragraph(text):
            return escape(text)
        case Bullets(items):
            return "\n".join(f"- {escape(item)}" for item in items)
        case Grid():
            return _table(block, "pipe", escape)
    return ""


def _latex(block: Block) -> str:
    def escape(text: str) -> str:
        return _printable(text).translate(LATEX).replace("--", "-{}-")

    match block:
        case Heading(text):
            return rf"\subsection*{{{escape(text)}}}"
        case Paragraph(text):
            return escape(text)
        case Bullets(items):
            return "\n".join([r"\begin{itemize}", *(rf"\item {escape(item)}" for item in items), r"\end{itemize}"])
        case Grid():
            # A tabular cannot break across pages.
            pages = [Grid(block.headers, block.rows[at : at + 45], block.left) for at in range(0, len(block.rows), 45)]
            tables = (_table(page, "latex_raw", escape) for page in pages)
            return "\n".join(f"\\begin{{center}}\\footnotesize\n{table}\n\\end{{center}}" for table in tables)
    return ""


WRITERS = {"table": _text, "markdown": _markdown, "latex": _latex}


def latex_file(document: Document) -> str:
    """A whole file for pdflatex, or for lualatex where names use other alphabets."""
    preamble = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", r"\begin{document}"]
    return "\n\n".join([*preamble, *map(_latex, document), r"\end{document}"]) + "\n"
