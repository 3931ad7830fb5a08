"""gmmenum show and gmmenum classify: the commands that open a saved result."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from gmmenum.cli.shared import (
    ChosenClasses,
    ChosenModel,
    Format,
    FormatOption,
    Missing,
    Names,
    Sheet,
    emit,
    joined,
    note,
    option,
)


def show(
    result: Annotated[Path, Argument(help="A result.json, or the folder of a fit or a simulation.")],
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    format: FormatOption = Format.table,
) -> None:
    """Print a saved solution, or a simulation's summary, without refitting.

    With --model or --classes it prints that solution in full; with neither, the decision tables come first.

    Example: gmmenum show result.json --model de --classes 3
    """
    import gmmenum
    from gmmenum.montecarlo.store import STORE_NAME

    if (result / STORE_NAME).is_file() and model is None and classes is None:
        from gmmenum.montecarlo.outcome import read_outcome
        from gmmenum.report.simulation import render_outcome

        emit(render_outcome(read_outcome(result / STORE_NAME), format.value))
        return
    saved = gmmenum.load(result)
    if model is None and classes is None:
        emit(saved.render(format.value, estimates=True))
    else:
        emit(saved.render_solution(model, classes, format.value))


def classify(
    result: Annotated[Path, Argument(help="A result.json, or its folder.")],
    file: Annotated[
        Path, Argument(help="People with the columns that were analysed; - is standard input.", allow_dash=True)
    ],
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    id: Annotated[str | None, option("The person's ID. Default: as in the analysis.", "NAME", "--id")] = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Annotated[str | None, option("The text's encoding. Default: as in the analysis.", "NAME")] = None,
    format: FormatOption = Format.csv,
) -> None:
    """Assign people to the classes of a saved solution.

    Example: gmmenum classify result.json new.csv > classes.csv
    """
    import gmmenum
    from gmmenum.report.formats import render_frame

    people = gmmenum.load(result).classify(
        file, model, classes, id=id, missing=joined(missing), names=names, sheet=sheet, encoding=encoding
    )
    emit(render_frame(people, format.value))
    if n_blank := people["class"].isna().sum():
        note(f"{n_blank:,} of {len(people):,} people have no usable visit or lack a covariate, and are left blank.")
