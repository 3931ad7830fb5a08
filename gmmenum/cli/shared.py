"""Options and output that several commands share."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, TextIO

from typer import Option

from gmmenum.errors import InputError


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


def option(help: str, metavar: str, *names: str, group: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel=group)


FormatOption = Annotated[
    Format, Option("--format", help="How to print the results.", case_sensitive=False, rich_help_panel="Output")
]
Seed = Annotated[int, option("The same seed gives the same output.", "INT", group="Search")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "INT", group="Search")]
ChosenModel = Annotated[str | None, option("u, gp or de. Default: the recommended model.", "NAME", "--model")]
ChosenClasses = Annotated[int | None, option("The class count. Default: the recommended one.", "INT", "--classes")]
Missing = Annotated[
    list[str] | None,
    option(
        "Missing-value codes such as -999,-99, or sex=9 for one column; none if such values are real.",
        "LIST",
        group="Data",
    ),
]
Names = Annotated[
    str | None, option("Column names for a text file without a header: id,y1..y5,x.", "LIST", group="Data")
]
Sheet = Annotated[
    str | None, option("The workbook's sheet. Default: the one with these columns.", "NAME", group="Data")
]
Study = Annotated[int | None, Option(help="One of the paper's studies: 1 or 2.", metavar="INT", min=1, max=2)]
DesignFile = Annotated[Path | None, option("A design of your own, as a TOML file.", "FILE", "--design")]


def joined(values: list[str] | None) -> str:
    """An option that may be repeated, as one comma list."""
    return ",".join(values or [])


def emit(text: str) -> None:
    if sys.__stdout__ is None:
        raise InputError("Standard output is closed, so the results cannot be printed. Redirect it to a file.")
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        # A closed pipe means that the reader has had enough. Windows reports it as EINVAL.
        if not (isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)):
            raise InputError(f"Cannot print the results: {error.strerror}. Redirect them elsewhere.") from None


def note(text: str) -> None:
    # Python holds a file name's undecodable bytes as surrogates.
    text = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) - 0xDC00:x}", text)
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        # Nobody is reading the notes, which is no reason to stop the work.
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python would otherwise complain again when it flushes on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def progress(
    label: str, total: float = 1, done: float = 0, first_note: float = 20
) -> Iterator[Callable[[float], None]]:
    """Yields a function that adds finished work. A terminal gets a bar; anything else, an occasional line."""
    from tqdm import tqdm

    class Lines:
        def write(self, text: str) -> None:
            if text.strip():
                note(text.strip())

    on_terminal, lock = sys.stderr.isatty(), Lock()
    with tqdm(
        desc=label,
        total=total / 0.994,  # so that it stops at 99%: work goes on for as long as the bar shows
        initial=done,
        file=sys.stderr if on_terminal else Lines(),
        bar_format="{desc} {percentage:3.0f}%" + " |{bar}|" * on_terminal + " {elapsed} so far, about {remaining} left",
        delay=0.3 if on_terminal else first_note,
        mininterval=0.2 if on_terminal else first_note,
        maxinterval=600,
        miniters=0,
        smoothing=0,
        leave=False,
    ) as bar:

        def advance(amount: float) -> None:
            with lock:
                if bar.update(min(amount, total - bar.n)) and not on_terminal:
                    bar.mininterval = 30

        yield advance
