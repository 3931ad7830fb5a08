"""The `gmmenum` command. Nothing numerical is imported until a command runs."""

import atexit
import gc
import io
import os
import sys
import warnings
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from gmmenum import __version__
from gmmenum.cli.compare import compare
from gmmenum.cli.fit import fit
from gmmenum.cli.relate import relate
from gmmenum.cli.saved import classify, show
from gmmenum.cli.shared import note
from gmmenum.cli.studies import generate, power, simulate
from gmmenum.errors import InputError


class GroupedCommand(TyperCommand):
    """Lists options by purpose. Typer does so only through Rich, which takes longer to load than all the rest."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Output"
                groups.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


app = typer.Typer(
    name="gmmenum",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (fit, compare, show, classify, relate, power, simulate, generate):
    app.command(cls=GroupedCommand if command in (fit, compare) else None)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gmmenum {__version__}")
        raise typer.Exit


@app.callback()
def gmmenum(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Decide how many classes a growth mixture model needs."""


def main() -> None:
    # The work is shared out by start and by draw; threads inside the small matrix products only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries' many long-lived objects are not worth scanning, while importing or on exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _fill_closed_streams()
    note_once = cache(note)
    warnings.showwarning = lambda message, category, *_, **__: note_once(
        f"{'Note' if category is UserWarning else category.__name__}: {message}"
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="gmmenum")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this job. Use fewer --jobs, classes or people.")
    except OSError as error:
        _fail(f"{error.filename or 'Input or output failed'}: {error.strerror or error}.")


def _fill_closed_streams() -> None:
    """A file or pipe would otherwise get a closed stream's number, and with it whatever is printed there."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    # Python has None for these, which libraries do not expect.
    sys.stdout = sys.stdout or os.fdopen(1, "w", errors="replace", closefd=False)
    sys.stderr = sys.stderr or os.fdopen(2, "w", errors="replace", closefd=False)


def _fail(message: str) -> None:
    note(f"Error: {message}")
    sys.exit(2)
