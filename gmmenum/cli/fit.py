"""gmmenum fit."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gmmenum.cli.data_options import data_arguments, with_data_options
from gmmenum.cli.presentation import ClassNames, OutcomeLabel, Reference, TimeLabel, presentation, suited
from gmmenum.cli.shared import Format, FormatOption, Jobs, Seed, emit, joined, note, option, progress

growth_option = partial(option, group="Growth")
outcome_option = partial(option, group="Outcome")
search_option = partial(option, group="Search")

Knots = Annotated[
    str | None,
    growth_option("Times at which the slope changes, or a spline's inner knots. Spline's default: two.", "LIST"),
]
TimeVaryingEffects = Annotated[str | None, growth_option("equal, or one for each wave. Default: equal.", "KIND")]
Floor = Annotated[float | None, outcome_option("The outcome is censored at this lowest value.", "VALUE")]
Ceiling = Annotated[float | None, outcome_option("The outcome is censored at this highest value.", "VALUE")]
ZeroInflated = Annotated[
    bool, Option("--zero-inflated", help="Counts have structural zeros.", rich_help_panel="Outcome")
]
MinClass = Annotated[str, search_option("The least class size, in people or as 5%; 0 for none.", "SIZE")]


@with_data_options
def fit(
    model: Annotated[list[str] | None, growth_option("Any of u,gp,de. Default: all that apply.", "LIST")] = None,
    growth: Annotated[
        str | None,
        growth_option("linear, quadratic, cubic, piecewise, spline, or free time scores. Default: linear.", "SHAPE"),
    ] = None,
    knots: Knots = None,
    origin: Annotated[
        float | None, growth_option("The time at which the intercept is reported. Default: 0.", "TIME")
    ] = None,
    random: Annotated[
        str | None,
        growth_option(
            "Growth factors that vary within class: none (LCGA), intercept, slope (both) or all. Default: all.", "WHICH"
        ),
    ] = None,
    vary: Annotated[
        list[str] | None,
        growth_option(
            "What differs between classes: intercept or means, plus any of covariance, residuals, effects. "
            "Default: means.",
            "LIST",
        ),
    ] = None,
    residuals: Annotated[
        str | None,
        growth_option("Residual variances: wave or equal. Default: wave; equal with personal times.", "KIND"),
    ] = None,
    autocorrelated: Annotated[
        bool | None, Option(help="First-order autoregressive residuals. Default: off.", rich_help_panel="Growth")
    ] = None,
    time_varying_effects: TimeVaryingEffects = None,
    distribution: Annotated[
        str | None,
        outcome_option(
            "normal, t, skew-normal, skew-t, ordinal (binary too), poisson or negative-binomial. Default: normal.",
            "NAME",
        ),
    ] = None,
    floor: Floor = None,
    ceiling: Ceiling = None,
    zero_inflated: ZeroInflated = False,
    transform: Annotated[str | None, outcome_option("none, log, sqrt or estimated. Default: none.", "KIND")] = None,
    classes: Annotated[
        str | None, search_option("A range of class counts, or one count. Default: 1..4.", "RANGE")
    ] = None,
    check: Annotated[
        bool,
        Option(help="Try the count against freer models. Options that you set stay fixed.", rich_help_panel="Search"),
    ] = True,
    min_class: MinClass = "5",
    starts: Annotated[int, search_option("The least number of random starts.", "INT")] = 400,
    draws: Annotated[int, search_option("Most BLRT draws; 0 skips the test.", "INT")] = 99,
    alpha: Annotated[float, search_option("The level of LMR and BLRT.", "LEVEL")] = 0.05,
    seed: Seed = 1,
    jobs: Jobs = None,
    all_criteria: Annotated[
        bool,
        Option(
            "--all-criteria",
            help="Also print CAIC, HQ, HT-AIC, NEC, CLC, ICL and adjusted LMR.",
            rich_help_panel="Output",
        ),
    ] = False,
    reference: Reference = None,
    class_names: ClassNames = None,
    time_label: TimeLabel = None,
    outcome_label: OutcomeLabel = None,
    format: FormatOption = Format.table,
    out: Annotated[
        Path | None, option("Also write result.json, classes.csv, report.html and figures here.", "DIR", group="Output")
    ] = None,
    **data: Any,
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
            **data_arguments(data),
            models=joined(model),
            classes=classes,
            growth=growth,
            knots=knots,
            origin=origin,
            random=random,
            vary=joined(vary),
            residuals=residuals,
            autocorrelated=autocorrelated,
            time_varying_effects=time_varying_effects,
            distribution=distribution,
            floor=floor,
            ceiling=ceiling,
            zero_inflated=zero_inflated,
            transform=transform,
            check=check,
            min_class=min_class,
            starts=starts,
            draws=draws,
            alpha=alpha,
            seed=seed,
            jobs=jobs,
            progress=advance,
        )
    style = suited(result, presentation(reference, class_names, time_label, outcome_label))
    try:
        emit(result.render(format.value, all_criteria, **style))
    finally:
        # A failure to print must not cost the files.
        if out:
            result.save(out, **style)
            note(f"Wrote {out / 'report.html'} and the files beside it.")
