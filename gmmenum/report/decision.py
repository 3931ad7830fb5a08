"""What `fit` prints: the sample, the decision tables, the recommendation and its classes."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, criterion_name, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import Spec, model_name
from gmmenum.report.check import check_section
from gmmenum.report.document import Bullets, Document, Grid, Heading, Paragraph, figure, fixed, p_value
from gmmenum.report.solution import class_table, estimate_tables, model_comparison
from gmmenum.wording import classes, counted, listed

MODEL_TITLES = {
    "u": "no covariates",
    "gp": "covariates predict class and growth factors",
    "de": "covariates predict class and each wave",
}


def decision_document(analysis: Analysis, all_criteria: bool = False, estimates: bool = False) -> Document:
    document = [
        *sample_section(analysis),
        *decision_tables(analysis, all_criteria),
        *check_section(analysis),
        *recommendation_section(analysis),
    ]
    if analysis.recommendation.classes:
        document += class_table(analysis, analysis.select())
        document += [] if analysis.adopted else model_comparison(analysis, analysis.recommendation.classes)
        document += estimate_tables(analysis, analysis.select()) if estimates else []
    return document


def describe_model(spec: Spec) -> str:
    factors = listed(spec.basis.factors[: spec.n_random])
    parts = [f"random {factors}" if spec.n_random else "no variation in growth within class (LCGA)"]
    if spec.family.has_residuals:
        parts.append(
            "a residual variance for each wave" if spec.residuals == "wave" else "one residual variance for all times"
        )
    parts += ["autocorrelated residuals"] * spec.autocorrelated
    words = {"intercept": "mean intercept", "means": "growth means", "covariance": "growth covariance"}
    words |= {"residuals": "residual variances", "effects": "covariate effects"}
    differing = [words[part] for part in spec.vary]
    differing += [
        label
        for block in spec.family.blocks(spec.basis.factors, spec.n_random)
        if block.n_own
        for label in block.free.values()
    ]
    outcome = " ".join(filter(None, [spec.family.describe(), spec.outcome_transform.describe()]))
    return (
        f"The model has {spec.basis.describe()}, {listed(parts)}. Within class, the outcome is {outcome}. "
        f"Classes differ in their {listed(differing)}."
    )


def describe_sample(analysis: Analysis) -> str:
    data = analysis.data

    def account(total: int, left_out: dict[str, int], one: str, many: str) -> str:
        reasons = ", ".join(f"{count:,} with {reason}" for reason, count in left_out.items())
        used = f"{total - sum(left_out.values()):,} of {counted(total, one, many)} used"
        return f"{used} (left out: {reasons})." if left_out else f"{used}."

    people = account(data.people, data.people_left_out, "person", "people")
    return f"{people} {account(data.rows, data.rows_left_out, 'row', 'rows')}" if analysis.request.is_long else people


def describe_covariates(analysis: Analysis) -> str:
    names = [
        each.name
        + (f" (reference: {each.levels[0]})" if each.levels else "")
        + f" on {each.role} only" * (each.role != "both")
        for each in analysis.data.covariates
    ]
    names += [f"{name} (time-varying)" for name in analysis.data.time_varying]
    centring = "centred" if analysis.settings.spec.center else "not centred"
    return f"Covariates, {centring}: {', '.join(names)}." if names else ""


def describe_survey(analysis: Analysis) -> str:
    request, data = analysis.request, analysis.data
    parts = [f"weights from {request.weight}"] if request.weight else []
    parts += [counted(data.n_clusters, "cluster")] if data.n_clusters else []
    parts += [counted(data.n_strata, "stratum", "strata")] if data.n_strata else []
    if not parts:
        return ""
    return f"The survey design has {listed(parts)}. Errors and LMR allow for it. The BLRT cannot, and was not run."


def sample_section(analysis: Analysis) -> Document:
    data = analysis.data
    own_times = "own, about {:.3g} to {:.3g}".format(*data.time_range)
    rows = [
        [
            wave.name,
            own_times if wave.time is None else f"{wave.time:.10g}",
            f"{wave.n:,}",
            *(
                figure(wave.mean),
                figure(wave.sd),
                fixed(wave.skew, 2),
                f"{wave.at_floor:.0%}",
                f"{wave.at_ceiling:.0%}",
            ),
        ]
        for wave in data.waves
    ]
    sentences = [
        describe_sample(analysis),
        *data.notes,
        describe_model(analysis.settings.spec),
        describe_covariates(analysis),
        describe_survey(analysis),
    ]
    return [
        Heading("Data"),
        Paragraph(" ".join(filter(None, sentences))),
        Grid(["Wave", "Time", "n", "Mean", "SD", "Skew", "At floor", "At ceiling"], rows),
    ]


def _marked(analysis: Analysis, fit: Fit, criterion: str) -> str:
    found = value(fit, criterion)
    text = (
        p_value(found, analysis.settings.alpha) if criterion in TESTS else fixed(found, 3 if criterion == "nec" else 1)
    )
    # The mark leads, so that the digits stay aligned.
    return f"*{text}" if analysis.choices[fit.model][criterion] == fit.classes else text


def _titles(criteria: tuple[str, ...]) -> list[str]:
    return [criterion_name(name) + " p" * (name in TESTS) for name in criteria]


def decision_tables(analysis: Analysis, all_criteria: bool) -> Document:
    document: Document = []
    for model in analysis.settings.models:
        fits = analysis.fits_of(model)
        rows = [
            [
                f"{fit.classes}{'!' * fit.degenerate}",
                fixed(fit.loglik, 2 if abs(fit.loglik or 0) < 1e6 else 0),
                str(fit.n_parameters),
                *(_marked(analysis, fit, name) for name in MAIN),
                fixed(fit.entropy if fit.best_replicated else None, 2),
                f"{min(fit.proportions):.1%}" if fit.proportions and fit.best_replicated else "-",
                str(fit.best_replicated or "-"),
            ]
            for fit in fits
        ]
        document += [
            Heading(f"{model_name(model)}: {MODEL_TITLES[model]}"),
            Grid(["K", "LL", "Par", *_titles(MAIN), "Entropy", "Least", "Hits"], rows),
        ]
        if all_criteria:
            others = [[str(fit.classes), *(_marked(analysis, fit, name) for name in OTHERS)] for fit in fits]
            document.append(Grid(["K", *_titles(OTHERS)], others))
        if notes := [f"{classes(fit.classes)}: {'; '.join(fit.notes).rstrip('.')}." for fit in fits if fit.notes]:
            document.append(Bullets(notes))
    key = (
        "K: classes. *: the criterion's choice. !: degenerate, never recommended. Each p tests K against one fewer. "
        "Least: the smallest class's share. Hits: starts that reached this maximum."
    )
    return [*document, Paragraph(key)]


def recommendation_section(analysis: Analysis) -> Document:
    advice = analysis.recommendation
    verdict = f"{classes(advice.classes)}, from {model_name(advice.model)}" if advice.classes else "no class count"
    return [Heading(f"Recommendation: {verdict} ({advice.confidence} confidence)"), Bullets(advice.reasons)]
