"""gmmenum fit."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gmmenum.cli.shared import (
    Format,
    FormatOption,
    Jobs,
    Missing,
    Names,
    Seed,
    Sheet,
    emit,
    joined,
    note,
    option,
    progress,
)


def fit(
    file: Annotated[
        Path,
        Argument(help="CSV or other text, Excel, SPSS, Stata, SAS or Parquet; - is standard input.", allow_dash=True),
    ],
    waves: Annotated[list[str] | None, option("The repeated measures: y1..y5, or a comma list.", "LIST")] = None,
    times: Annotated[
        str | None,
        option("One time for each wave, or columns of each person's own: age1..age5. Default: 0,1,2,...", "LIST"),
    ] = None,
    outcome: Annotated[
        str | None, option("Long format, in place of --waves: the measure.", "NAME", "--outcome")
    ] = None,
    time: Annotated[str | None, option("Long format: each visit's time, age or date.", "NAME", "--time")] = None,
    id: Annotated[
        str | None, option("The person's ID. Long format needs it; wide rows get it as a label.", "NAME", "--id")
    ] = None,
    time_unit: Annotated[
        str | None, option("For dates: hours, days, weeks, months or years since each person's first.", "UNIT")
    ] = None,
    covariate: Annotated[list[str] | None, option("Covariates. Text columns are dummy-coded.", "LIST")] = None,
    class_covariate: Annotated[list[str] | None, option("Covariates that predict only class.", "LIST")] = None,
    growth_covariate: Annotated[list[str] | None, option("Covariates that predict only growth.", "LIST")] = None,
    time_varying: Annotated[
        list[str] | None,
        option("A covariate with one column for each wave, or one in long format. Repeat it for several.", "LIST"),
    ] = None,
    categorical: Annotated[list[str] | None, option("Covariates whose numbers stand for categories.", "LIST")] = None,
    continuous: Annotated[
        list[str] | None, option("Covariates to keep as numbers despite value labels.", "LIST")
    ] = None,
    center: Annotated[bool, Option(help="Centre the covariates, dummies too.")] = True,
    weight: Annotated[str | None, option("Each person's sampling weight.", "NAME", "--weight")] = None,
    cluster: Annotated[str | None, option("Each person's sampling cluster.", "NAME", "--cluster")] = None,
    strata: Annotated[str | None, option("Each person's sampling stratum.", "NAME", "--strata")] = None,
    exclude: Annotated[list[str] | None, option("People to leave out, by ID or else by row number.", "LIST")] = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Annotated[
        str | None, option("For text that is not UTF-8, UTF-16 or Windows-1252: cp1251, gbk, ...", "NAME")
    ] = None,
    model: Annotated[list[str] | None, option("Any of u,gp,de. Default: all that apply.", "LIST")] = None,
    classes: Annotated[str, option("A range of class counts, or one count.", "RANGE")] = "1..4",
    growth: Annotated[str, option("linear, quadratic or cubic.", "SHAPE")] = "linear",
    random: Annotated[
        str, option("Growth factors that vary within class: none (LCGA), intercept, slope (both) or all.", "WHICH")
    ] = "all",
    vary: Annotated[
        list[str] | None,
        option(
            "What differs between classes: intercept or means, plus any of covariance, residuals, effects. Default: "
            "means.",
            "LIST",
        ),
    ] = None,
    residuals: Annotated[
        str | None, option("Residual variances: wave or equal. Default: wave; equal with personal times.", "KIND")
    ] = None,
    starts: Annotated[int, option("Random starts in each round of the search.", "INT")] = 400,
    draws: Annotated[int, option("Most BLRT draws; 0 skips the test.", "INT")] = 99,
    alpha: Annotated[float, option("The level of LMR and BLRT.", "LEVEL")] = 0.05,
    seed: Seed = 1,
    jobs: Jobs = None,
    all_criteria: Annotated[
        bool, Option("--all-criteria", help="Also print CAIC, HQ, HT-AIC, NEC, CLC, ICL and adjusted LMR.")
    ] = False,
    format: FormatOption = Format.table,
    out: Annotated[
        Path | None, option("Also write result.json, classes.csv, report.html and figures here.", "DIR")
    ] = None,
) -> None:
    """Fit growth mixture models across class counts, and recommend a count.

    Example: gmmenum fit data.csv --waves y1..y5 --covariate x
    """
    import gmmenum
    from gmmenum.report.folder import FIT_FILES, Folder

    if out:
        Folder(out, FIT_FILES)
    with progress("Fitting") as advance:
        result = gmmenum.fit(
            file,
            joined(waves),
            times=times,
            outcome=outcome,
            time=time,
            id=id,
            time_unit=time_unit,
            covariates=joined(covariate),
            class_covariates=joined(class_covariate),
            growth_covariates=joined(growth_covariate),
            time_varying=time_varying,
            categorical=joined(categorical),
            continuous=joined(continuous),
            center=center,
            weight=weight,
            cluster=cluster,
            strata=strata,
            exclude=joined(exclude),
            missing=joined(missing),
            names=names,
            sheet=sheet,
            encoding=encoding,
            models=joined(model),
            classes=classes,
            growth=growth,
            random=random,
            vary=joined(vary),
            residuals=residuals,
            starts=starts,
            draws=draws,
            alpha=alpha,
            seed=seed,
            jobs=jobs,
            progress=advance,
        )
    try:
        emit(result.render(format.value, all_criteria))
    finally:
        # A failure to print must not cost the files.
        if out:
            result.save(out)
            note(f"Wrote {out / 'report.html'} and the files beside it.")
