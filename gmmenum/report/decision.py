"""What `fit` prints: the sample, the decision tables, the recommendation and its classes."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, criterion_name, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import FACTORS, model_name
from gmmenum.report.document import (
    Bullets,
    Document,
    Grid,
    Heading,
    Paragraph,
    classes,
    counted,
    figure,
    fixed,
    p_value,
)
from gmmenum.report.solution import class_table, estimate_tables, model_comparison

MODEL_TITLES = {
    "u": "no covariates",
    "gp": "covariates predict class and growth factors",
    "de": "covariates predict class and each wave",
}


def decision_document(analysis: Analysis, all_criteria: bool = False, estimates: bool = False) -> Document:
    document = [*sample_section(analysis), *decision_tables(analysis, all_criteria), *recommendation_section(analysis)]
    if analysis.recommendation.classes:
        document += [
            *class_table(analysis, analysis.select()),
            *model_comparison(analysis, analysis.recommendation.classes),
        ]
        document += estimate_tables(analysis, analysis.select()) if estimates else []
    return document


def describe_model(analysis: Analysis) -> str:
    spec = analysis.settings.spec
    random = f"random {' and '.join(FACTORS[: spec.n_random])}" if spec.n_random else "no variation within class (LCGA)"
    words = {"intercept": "mean intercept", "means": "growth means", "covariance": "growth covariance"}
    words |= {"residuals": "residual variances", "effects": "covariate effects"}
    residuals = (
        "a residual variance for each wave" if spec.residuals == "wave" else "one residual variance for all times"
    )
    differing = " and ".join(words[part] for part in spec.vary)
    return f"{spec.growth.capitalize()} growth, with {random} and {residuals}. Classes differ in their {differing}."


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
        each.name + (f" (reference: {each.levels[0]})" if each.levels else "") for each in analysis.data.covariates
    ]
    centring = "centred" if analysis.settings.spec.center else "not centred"
    return f"Covariates, {centring}: {', '.join(names)}." if names else ""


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
    sentences = [describe_sample(analysis), *data.notes, describe_model(analysis), describe_covariates(analysis)]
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
                fixed(fit.entropy, 2),
                f"{min(fit.proportions):.1%}" if fit.proportions else "-",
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
        "Least: the smallest class. Hits: starts that reached this maximum."
    )
    return [*document, Paragraph(key)]


def recommendation_section(analysis: Analysis) -> Document:
    advice = analysis.recommendation
    verdict = f"{classes(advice.classes)}, from {model_name(advice.model)}" if advice.classes else "no class count"
    return [Heading(f"Recommendation: {verdict} ({advice.confidence} confidence)"), Bullets(advice.reasons)]
