"""Options and output that several commands share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from typer import Option


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


def option(help: str, metavar: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar)


FormatOption = Annotated[Format, Option("--format", help="How to print the results.", case_sensitive=False)]
Seed = Annotated[int, option("The same seed gives the same output.", "INT")]
Jobs = Annotated[int | None, option("Cores to use. Default: all.", "INT")]
ChosenModel = Annotated[str | None, option("u, gp or de. Default: the recommended model.", "NAME", "--model")]
ChosenClasses = Annotated[int | None, option("The class count. Default: the recommended one.", "INT", "--classes")]
Missing = Annotated[
    list[str] | None,
    option("Missing-value codes such as -999,-99, or sex=9 for one column; none if such values are real.", "LIST"),
]
Names = Annotated[str | None, option("Column names for a text file without a header: id,y1..y5,x.", "LIST")]
Sheet = Annotated[str | None, option("The workbook's sheet. Default: the one with these columns.", "NAME")]
Study = Annotated[int | None, Option(help="One of the paper's studies: 1 or 2.", metavar="INT", min=1, max=2)]
DesignFile = Annotated[Path | None, option("A design of your own, as a TOML file.", "FILE", "--design")]


def joined(values: list[str] | None) -> str:
    """An option that may be repeated, as one comma list."""
    return ",".join(values or [])


def emit(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough. Python would otherwise complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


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
        total=total,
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
