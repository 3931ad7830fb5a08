"""One solution: its classes, estimates and classification."""

from math import exp

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.document import Bullets, Document, Grid, Heading, Paragraph, figure, fixed, p_value
from gmmenum.report.frames import estimates_frame
from gmmenum.wording import classes


def solution_title(fit: Fit) -> str:
    return f"{model_name(fit.model)} with {classes(fit.classes)}"


def solution_document(analysis: Analysis, fit: Fit) -> Document:
    fit.solution()
    summary = (
        f"N = {fit.n:,}. Log-likelihood {fixed(fit.loglik, 3)} with {fit.n_parameters} parameters, reached by "
        f"{fit.best_replicated} of {fit.starts} starts. BIC {fixed(fit.bic, 1)}, ABIC {fixed(fit.abic, 1)}."
    )
    document: Document = [Heading(solution_title(fit)), Paragraph(summary)]
    if fit.notes:
        document.append(Bullets([f"Note: {note}." for note in fit.notes]))
    document += [*class_table(analysis, fit), *estimate_tables(analysis, fit)]
    return document + ([] if fit is analysis.adopted else model_comparison(analysis, fit.classes))


def class_table(analysis: Analysis, fit: Fit) -> Document:
    solution = fit.solution()
    means, errors = solution.estimates.growth_means, solution.standard_errors.growth_means
    rows = [
        [
            str(k + 1),
            f"{count:,}",
            f"{share:.1%}",
            *(f"{figure(mean)} ({figure(error, 2)})" for mean, error in zip(means[k], errors[k], strict=True)),
        ]
        for k, (count, share) in enumerate(zip(fit.assigned or [], fit.proportions or [], strict=True))
    ]
    where = f"time {solution.origin:g}"
    if fit.model != "u":
        where += " and average covariates" if analysis.settings.spec.center else " and covariates of 0"
    scale = fit.spec.family.link or "the transformed scale" * (fit.spec.transform != "none")
    note = f"Growth means (robust standard errors) at {where}{f', on {scale}' * bool(scale)}."
    note += " People: by most likely class. Share: as the model estimates it." * (fit.classes > 1)
    if fit.separation:
        distances = {"growth factors": fit.separation.growth, "outcomes": fit.separation.outcomes}
        if known := [f"{distance:.1f} on the {what}" for what, distance in distances.items() if distance is not None]:
            note += f" The closest classes' Mahalanobis distance is {' and '.join(known)}."
    headers = ["Class", "People", "Share", *(factor.capitalize() for factor in fit.spec.basis.factors)]
    return [Grid(headers, rows), Paragraph(note)]


def estimate_tables(analysis: Analysis, fit: Fit) -> Document:
    frame = estimates_frame(analysis, fit)
    frame["class"] = frame["class"].astype("string").fillna("all")
    rows = [
        [row["parameter"], row["class"], *(figure(row[name]) for name in ("estimate", "se", "lower", "upper"))]
        for row in frame.to_dict("records")
    ]
    document: Document = [
        Heading("Estimates"),
        Grid(["Parameter", "Class", "Estimate", "Robust SE", "95% from", "to"], rows, {0, 1}),
    ]
    if frame["se"].isna().any():
        document.append(
            Paragraph("An estimate has no standard error when it is on the boundary or the data do not determine it.")
        )
    document += odds_ratios(analysis, fit)
    if fit.classes > 1 and fit.assigned and fit.average_posteriors:
        averages = [
            [str(k + 1), f"{count:,}", *(fixed(each, 3) for each in fit.average_posteriors[k])]
            for k, count in enumerate(fit.assigned)
        ]
        document += [
            Heading(f"Average posterior probabilities (entropy {fixed(fit.entropy, 3)})"),
            Grid(["Most likely class", "People", *(f"Class {k + 1}" for k in range(fit.classes))], averages),
        ]
    return document


def odds_ratios(analysis: Analysis, fit: Fit) -> Document:
    def odds(logit: float) -> str:
        return figure(exp(logit)) if abs(logit) < 30 else "-"

    frame = estimates_frame(analysis, fit)
    ratios = [
        [
            row["parameter"].removeprefix("log odds on "),
            row["class"],
            *(odds(row[name]) for name in ("estimate", "lower", "upper")),
        ]
        for row in frame[frame["block"] == "class_effects"].astype({"class": str}).to_dict("records")
    ]
    heading = Heading(f"Odds ratios against class {fit.classes}, per unit of the covariate")
    return [heading, Grid(["Covariate", "Class", "Odds ratio", "95% from", "to"], ratios, {0, 1})] if ratios else []


def with_covariates(analysis: Analysis, fit: Fit) -> Document:
    """U-GMM has no odds ratios, so they come from the solution that its cross-table is with."""
    other = _covariate_fit(analysis, fit.classes)
    if fit.model != "u" or fit is analysis.adopted or not other or other.degenerate:
        return []
    warning = "Its classes were found afresh. The table above shows how far they match U-GMM's."
    document: Document = [Heading(f"Adding the covariates: {solution_title(other)}"), Paragraph(warning)]
    return document + class_table(analysis, other) + odds_ratios(analysis, other)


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
