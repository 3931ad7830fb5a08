"""One solution: its classes, estimates and classification."""

from math import exp, isnan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.description import describe_model
from gmmenum.report.document import Bullets, Document, Grid, Heading, Paragraph, figure, fixed, p_value
from gmmenum.report.frames import estimates_frame
from gmmenum.report.means import is_adjusted, is_transformed
from gmmenum.report.presentation import PLAIN, Presentation
from gmmenum.wording import classes, counted

MOST_FACTORS_BESIDE_MEANS = 3  # within 100 columns


def has_classes(fit: Fit) -> bool:
    """Where no start reached distinct classes, the estimates only repeat a smaller solution's."""
    return fit.estimates is not None and fit.best_replicated != 0


def solution_title(fit: Fit, adopted: bool = False) -> str:
    name = "the check's model" if adopted else model_name(fit.model)
    return f"{name} with {classes(fit.classes)}"


def time_text(time: float, times: ArrayLike) -> str:
    """To a hundredth of the span or finer, so that calendar years keep their digits."""
    span = float(np.ptp(np.asarray(times))) or 1
    return f"{round(time, 3 - int(np.floor(np.log10(span)))):z.10g}"


def about_means(fit: Fit) -> str:
    """What the fitted means are, where they are not plain means."""
    parts = ["expected values of the outcome"] * bool(fit.spec.family.link)
    parts += ["averaged over the random growth factors"] * bool(fit.spec.family.link and fit.spec.n_random)
    parts += ["taken on the transformed scale and carried back"] * is_transformed(fit)
    parts += ["at the sample's average covariates"] * is_adjusted(fit)
    return f"Fitted means are {', '.join(parts)}." if parts else ""


def solution_heading(analysis: Analysis, fit: Fit) -> Document:
    adopted = fit is analysis.adopted
    summary = (
        f"N = {fit.n:,}. Log-likelihood {fixed(fit.loglik, 3)} with {fit.n_parameters} parameters, reached by "
        f"{fit.best_replicated} of {fit.starts} starts. BIC {fixed(fit.bic, 1)}, ABIC {fixed(fit.abic, 1)}."
    )
    title = solution_title(fit, adopted)
    document: Document = [Heading(title[0].upper() + title[1:]), Paragraph(summary)]
    return document + ([Bullets([f"Note: {note}." for note in fit.notes])] if fit.notes else [])


def solution_tables(analysis: Analysis, fit: Fit, style: Presentation) -> Document:
    document = [*class_table(analysis, fit, style), *estimate_tables(analysis, fit, style)]
    return document + ([] if fit is analysis.adopted else model_comparison(analysis, fit.classes))


def class_table(analysis: Analysis, fit: Fit, style: Presentation = PLAIN) -> Document:
    solution = fit.solution()
    means, errors = solution.estimates.growth_means, solution.standard_errors.growth_means
    rows = [
        [
            style.cell(k),
            f"{count:,}",
            f"{share:.1%}",
            *(f"{figure(mean)} ({figure(error, 2)})" for mean, error in zip(means[k], errors[k], strict=True)),
        ]
        for k, (count, share) in enumerate(zip(fit.assigned or [], fit.proportions or [], strict=True))
    ]
    tables = [Grid(["Class", "People", "Share", *(factor.capitalize() for factor in fit.spec.basis.factors)], rows)]
    where = f"time {solution.origin:g}"
    if is_adjusted(fit):
        where += " and average covariates" if fit.spec.center else " and covariates of 0"
    scale = fit.spec.family.link or "the transformed scale" * is_transformed(fit)
    scale += " after the transform" * bool(fit.spec.family.link and is_transformed(fit))
    note = f"Growth means (robust standard errors) at {where}{f', on {scale}' * bool(scale)}."
    if scale:
        tables = _with_outcome_means(tables[0], fit)
        note += f" Mean at: the fitted mean at the first and last time. {about_means(fit)}"
    note += " People: by most likely class. Share: as the model estimates it." * (fit.classes > 1)
    if few := analysis.n - fit.n:
        note += f" The fit and this table leave out {counted(few, 'outlying person', 'outlying people')}."
    if fit.separation:
        distances = {"growth factors": fit.separation.growth, "outcomes": fit.separation.outcomes}
        if known := [f"{distance:.1f} on the {what}" for what, distance in distances.items() if distance is not None]:
            note += f" The closest classes' Mahalanobis distance is {' and '.join(known)}."
    model = [Paragraph(describe_model(fit.spec, "The check's model", False, False))] * (fit is analysis.adopted)
    return [*model, *tables, Paragraph(note)]


def _with_outcome_means(table: Grid, fit: Fit) -> list[Grid]:
    assert fit.curves
    times = fit.curves.times
    headers = [f"Mean at {time_text(times[end], times)}" for end in (0, -1)]
    # A count's curve can fall to 1e-40, which says no more than 0 does.
    negligible = 1e-4 * max(abs(mean) for means in fit.curves.means for mean in means)
    cells = [[figure(means[end] * (abs(means[end]) > negligible)) for end in (0, -1)] for means in fit.curves.means]
    pairs = list(zip(table.rows, cells, strict=True))
    if fit.spec.n_factors > MOST_FACTORS_BESIDE_MEANS:
        return [table, Grid(["Class", *headers], [[row[0], *ends] for row, ends in pairs])]
    return [Grid(table.headers + headers, [row + ends for row, ends in pairs])]


def _estimates(analysis: Analysis, fit: Fit, style: Presentation) -> list[dict[Any, Any]]:
    frame = estimates_frame(analysis, fit, style)
    cells = [style.cell(k - 1) if k else "all" for k in frame["class"].fillna(0)]
    return frame.assign(**{"class": cells}).to_dict("records")


def estimate_tables(analysis: Analysis, fit: Fit, style: Presentation = PLAIN) -> Document:
    estimates = _estimates(analysis, fit, style)
    rows = [
        [row["parameter"], row["class"], *(figure(row[name]) for name in ("estimate", "se", "lower", "upper"))]
        for row in estimates
    ]
    document: Document = [
        Heading("Estimates"),
        Grid(["Parameter", "Class", "Estimate", "Robust SE", "95% from", "to"], rows, {0, 1}),
    ]
    if any(isnan(row["se"]) for row in estimates):
        document.append(
            Paragraph("An estimate has no standard error when it is on the boundary or the data do not determine it.")
        )
    document += odds_ratios(analysis, fit, style)
    if fit.classes > 1 and fit.assigned and fit.average_posteriors:
        averages = [
            [style.cell(k), f"{count:,}", *(fixed(each, 3) for each in fit.average_posteriors[k])]
            for k, count in enumerate(fit.assigned)
        ]
        document += [
            Heading(f"Average posterior probabilities (entropy {fixed(fit.entropy, 3)})"),
            Grid(["Most likely class", "People", *(f"Class {k + 1}" for k in range(fit.classes))], averages),
        ]
    return document


def odds_ratios(analysis: Analysis, fit: Fit, style: Presentation = PLAIN) -> Document:
    def odds(logit: float) -> str:
        return figure(exp(logit)) if abs(logit) < 30 else "-"

    ratios = [
        [
            row["parameter"].removeprefix("log odds on "),
            row["class"],
            *(odds(row[name]) for name in ("estimate", "lower", "upper")),
        ]
        for row in _estimates(analysis, fit, style)
        if row["block"] == "class_effects"
    ]
    heading = Heading(f"Odds ratios against {style.phrase(style.reference_of(fit))}, per unit of the covariate")
    return [heading, Grid(["Covariate", "Class", "Odds ratio", "95% from", "to"], ratios, {0, 1})] if ratios else []


def with_covariates(analysis: Analysis, fit: Fit, style: Presentation) -> Document:
    """U-GMM has no odds ratios, so they come from the solution that its cross-table is with."""
    other = _covariate_fit(analysis, fit.classes)
    if fit.model != "u" or fit is analysis.adopted or not other or other.degenerate:
        return []
    warning = "Its classes were found afresh. The table above shows how far they match U-GMM's."
    document: Document = [Heading(f"Adding the covariates: {solution_title(other)}"), Paragraph(warning)]
    # The names were given to U-GMM's classes, and need not suit these.
    unnamed = Presentation(style.reference if other.covariance else None)
    return document + class_table(analysis, other) + odds_ratios(analysis, other, unnamed)


def _covariate_fit(analysis: Analysis, count: int) -> Fit | None:
    fits = [fit for model in ("de", "gp") for fit in analysis.fits_of(model) if fit.classes == count and fit.moves]
    return fits[0] if fits else None


def model_comparison(analysis: Analysis, count: int) -> Document:
    """What covariates change at this class count."""
    fits = {fit.model: fit for fit in analysis.fits if fit.classes == count}
    document: Document = []
    if "de" in fits and (test := fits["de"].mediation):
        verdict = (
            "act on some waves directly"
            if test.p <= analysis.settings.alpha
            else "may act wholly through the growth factors"
        )
        statistic = "Wald " * test.wald
        statistic += f"chi-square({test.df}) = {test.lr:.2f}, p {'' if test.p < 0.001 else '= '}{p_value(test.p)}"
        document.append(
            Paragraph(f"GP-GMM against DE-GMM with {classes(count)}: {statistic}. The covariates {verdict}.")
        )
    other = _covariate_fit(analysis, count)
    if other and other.moves:
        headers = ["People by most likely class", *(f"{other.model.upper()} {k + 1}" for k in range(count))]
        document.append(
            Grid(headers, [[f"U {k + 1}", *(f"{cell:,}" for cell in row)] for k, row in enumerate(other.moves)])
        )
    return document
