"""gmmenum compare."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gmmenum.cli.data_options import data_arguments, with_data_options
from gmmenum.cli.fit import (
    Ceiling,
    Floor,
    Knots,
    MinClass,
    TimeVaryingEffects,
    ZeroInflated,
    growth_option,
    outcome_option,
    search_option,
)
from gmmenum.cli.shared import Format, FormatOption, Jobs, Seed, emit, joined, note, option, progress

Values = list[str] | None


@with_data_options
def compare(
    model: Annotated[Values, growth_option("Any of u,gp,de. Default: u.", "LIST")] = None,
    growth: Annotated[Values, growth_option("Shapes, as for fit. Default: linear,quadratic.", "LIST")] = None,
    knots: Knots = None,
    random: Annotated[Values, growth_option("Random factors. Default: none,intercept,slope.", "LIST")] = None,
    vary: Annotated[
        Values,
        growth_option("What differs between classes; + joins parts. Default: means,covariance,residuals.", "LIST"),
    ] = None,
    residuals: Annotated[Values, growth_option("Residual variances. Default: wave,equal.", "LIST")] = None,
    autocorrelated: Annotated[
        bool | None, Option(help="For every model, or for none.", rich_help_panel="Growth")
    ] = None,
    time_varying_effects: TimeVaryingEffects = None,
    distribution: Annotated[
        Values,
        outcome_option(
            "Distributions, as for fit. Default: normal,t, or the one that suits a floor, grades or counts.", "LIST"
        ),
    ] = None,
    floor: Floor = None,
    ceiling: Ceiling = None,
    zero_inflated: ZeroInflated = False,
    transform: Annotated[Values, outcome_option("Any of none,log,sqrt,estimated.", "LIST")] = None,
    classes: Annotated[str, search_option("A range of class counts.", "RANGE")] = "1..6",
    min_class: MinClass = "5",
    seed: Seed = 1,
    jobs: Jobs = None,
    format: FormatOption = Format.table,
    out: Annotated[
        Path | None, option("Also write every model's BICs, a page and a figure here.", "DIR", group="Output")
    ] = None,
    **data: Any,
) -> None:
    """Rank models within classes by BIC, and say which class count holds across the good ones.

    With no model option it also searches stepwise through skew, transforms, bends and autocorrelation.

    Example: gmmenum compare data.csv --waves y1..y5
    """
    import gmmenum
    from gmmenum.report.comparison import COMPARE_FILES
    from gmmenum.report.folder import Folder

    if out:
        Folder(out, COMPARE_FILES)
    with progress("Comparing") as advance:
        comparison = gmmenum.compare(
            **data_arguments(data),
            models=joined(model),
            growth=joined(growth),
            knots=knots,
            random=joined(random),
            vary=joined(vary),
            residuals=joined(residuals),
            autocorrelated=autocorrelated,
            time_varying_effects=time_varying_effects,
            distribution=joined(distribution),
            floor=floor,
            ceiling=ceiling,
            zero_inflated=zero_inflated,
            transform=joined(transform),
            classes=classes,
            min_class=min_class,
            seed=seed,
            jobs=jobs,
            progress=advance,
        )
    try:
        emit(comparison.render(format.value))
    finally:
        if out:
            comparison.save(out)
            note(f"Wrote {out / 'comparison.html'} and the files beside it.")
