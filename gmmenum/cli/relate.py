"""gmmenum relate."""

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
    Seed,
    Sheet,
    emit,
    joined,
    note,
    option,
)


def relate(
    file: Annotated[
        Path,
        Argument(help="The data that were fitted, with any new columns; - is standard input.", allow_dash=True),
    ],
    result: Annotated[Path | None, option("The fit's result.json, or its folder.", "PATH")] = None,
    posteriors: Annotated[
        str | None, option("In place of --result: columns of class probabilities, such as p1..p4.", "LIST")
    ] = None,
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    predictor: Annotated[list[str] | None, option("Predictors of class, adjusted for each other.", "LIST")] = None,
    distal: Annotated[list[str] | None, option("Later outcomes, each analysed by itself.", "LIST")] = None,
    control: Annotated[list[str] | None, option("Variables to adjust the later outcomes for.", "LIST")] = None,
    describe: Annotated[list[str] | None, option("More variables for the table of characteristics.", "LIST")] = None,
    method: Annotated[
        str | None,
        option("bch, ml, lanza, pseudo-class or modal. Default: ml for predictors, bch for outcomes.", "NAME"),
    ] = None,
    reference: Annotated[int | None, option("The class that odds are against. Default: the last.", "INT")] = None,
    categorical: Annotated[list[str] | None, option("Variables whose numbers stand for categories.", "LIST")] = None,
    continuous: Annotated[list[str] | None, option("Variables to keep as numbers despite labels.", "LIST")] = None,
    weight: Annotated[str | None, option("With --posteriors: sampling weights.", "NAME", "--weight")] = None,
    cluster: Annotated[str | None, option("With --posteriors: sampling clusters.", "NAME", "--cluster")] = None,
    strata: Annotated[str | None, option("With --posteriors: sampling strata.", "NAME", "--strata")] = None,
    id: Annotated[str | None, option("The person's ID, where people have several rows.", "NAME", "--id")] = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Annotated[str | None, option("The text's encoding. Default: as in the fit.", "NAME")] = None,
    seed: Seed = 1,
    format: FormatOption = Format.table,
    out: Annotated[Path | None, option("Also write relations.html, tables, JSON and text here.", "DIR")] = None,
) -> None:
    """Relate the classes to predictors and later outcomes, allowing for misclassification.

    Example: gmmenum relate data.csv --result results --predictor sex,age --distal income
    """
    import gmmenum

    relations = gmmenum.relate(
        file,
        result,
        posteriors=posteriors,
        predictors=joined(predictor),
        distals=joined(distal),
        controls=joined(control),
        describe=joined(describe),
        model=model,
        classes=classes,
        method=method,
        reference=reference,
        categorical=joined(categorical),
        continuous=joined(continuous),
        weight=weight,
        cluster=cluster,
        strata=strata,
        id=id,
        missing=joined(missing),
        names=names,
        sheet=sheet,
        encoding=encoding,
        seed=seed,
    )
    if out:
        relations.save(out)
    emit(relations.render(format.value))
    # The other formats are read by people, and print the warnings themselves.
    for warning in relations.warnings if format in (Format.csv, Format.json) else ():
        note(f"Warning: {warning}")
    if out:
        note(f"Wrote {out / 'relations.html'} and the files beside it.")
