"""gmmenum show and gmmenum classify: the commands that open a saved result."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gmmenum.cli.presentation import ClassNames, OutcomeLabel, Reference, TimeLabel, output_option, presentation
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
from gmmenum.errors import InputError

Id = Annotated[str | None, option("The person's ID. Default: as in the analysis.", "NAME", "--id", group="Data")]
Encoding = Annotated[str | None, option("The text's encoding. Default: as in the analysis.", "NAME", group="Data")]


def show(
    result: Annotated[Path, Argument(help="A result.json, or the folder of a fit or a simulation.")],
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    data: Annotated[
        Path | None,
        Option(
            help="With --out: the data that were fitted, for classes.csv and observed means.",
            metavar="FILE",
            allow_dash=True,
            rich_help_panel="Data",
        ),
    ] = None,
    id: Id = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    reference: Reference = None,
    class_names: ClassNames = None,
    time_label: TimeLabel = None,
    outcome_label: OutcomeLabel = None,
    format: FormatOption = Format.table,
    out: Annotated[Path | None, output_option("Also write this solution's report and figures here.", "DIR")] = None,
    mplus_data: Annotated[
        bool,
        Option("--mplus-data", help="With --out and --data: copy the data for mplus.inp.", rich_help_panel="Output"),
    ] = False,
) -> None:
    """Print a saved solution, or a simulation's summary, without refitting.

    With --model or --classes it prints that solution in full; with neither, the decision tables come first.

    Example: gmmenum show results --classes 3 --data data.csv --out three_classes
    """
    import gmmenum
    from gmmenum.montecarlo.store import STORE_NAME

    if not out and (data or mplus_data):
        raise InputError("--data and --mplus-data are for the files that --out writes. Add --out DIR.")
    if (result / STORE_NAME).is_file() and model is None and classes is None:
        if out:
            raise InputError("--out reports a fit, and this folder holds a simulation. Use simulate --out.")
        from gmmenum.montecarlo.outcome import read_outcome
        from gmmenum.report.simulation import render_outcome

        emit(render_outcome(read_outcome(result / STORE_NAME), format.value))
        return
    saved, style = gmmenum.load(result), presentation(reference, class_names, time_label, outcome_label)
    if data:
        saved = saved.with_data(data, id=id, missing=joined(missing), names=names, sheet=sheet, encoding=encoding)
    if model is None and classes is None:
        text = saved.render(format.value, estimates=True, **style)
    else:
        text = saved.render_solution(model, classes, format.value, **style)
    if out:
        saved.save(out, model, classes, mplus_data=mplus_data, **style)
    emit(text)
    if out:
        lacking = " For classes.csv, observed means and people's curves, add --data FILE." * (not data)
        note(f"Wrote {out / 'report.html'} and the files beside it.{lacking}")


def classify(
    result: Annotated[Path, Argument(help="A result.json, or its folder.")],
    file: Annotated[
        Path, Argument(help="People with the columns that were analysed; - is standard input.", allow_dash=True)
    ],
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    id: Id = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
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
