"""What `fit` prints: the sample, the decision tables, the recommendation and its classes."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.criteria import MAIN, OTHERS, TESTS, criterion_name, value
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.check import check_section
from gmmenum.report.description import describe_model
from gmmenum.report.document import Bullets, Document, Grid, Heading, Paragraph, figure, fixed, p_value
from gmmenum.report.presentation import PLAIN, Presentation
from gmmenum.report.solution import class_table, estimate_tables, model_comparison, odds_ratios
from gmmenum.wording import classes, counted, listed


def decision_document(
    analysis: Analysis, all_criteria: bool = False, estimates: bool = False, style: Presentation = PLAIN
) -> Document:
    document = [
        *sample_section(analysis),
        *decision_tables(analysis, all_criteria),
        *check_section(analysis),
        *recommendation_section(analysis),
    ]
    if analysis.recommendation.classes:
        document += class_table(analysis, analysis.select(), style)
        document += [] if analysis.adopted else model_comparison(analysis, analysis.recommendation.classes)
        document += estimate_tables(analysis, analysis.select(), style) if estimates else []
        document += odds_ratios(analysis, analysis.select(), style) if style.reference and not estimates else []
    return document


def describe_sample(analysis: Analysis) -> str:
    data = analysis.data

    def account(total: int, left_out: dict[str, int], one: str, many: str) -> str:
        reasons = ", ".join(f"{count:,} with {reason}" for reason, count in left_out.items())
        used = f"{total - sum(left_out.values()):,} of {counted(total, one, many)} used"
        return f"{used} (left out: {reasons})." if left_out else f"{used}."

    people = account(data.people, data.people_left_out, "person", "people")
    return f"{people} {account(data.rows, data.rows_left_out, 'row', 'rows')}" if analysis.request.is_long else people


def describe_covariates(analysis: Analysis, with_fixed: bool = True) -> str:
    names = [
        each.name
        + (f" (reference: {each.levels[0]})" if each.levels else "")
        + f" on {each.role} only" * (each.role != "both")
        for each in analysis.data.covariates
        if with_fixed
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
    return (
        f"The survey design has {listed(parts)}. Errors and LMR allow for it. The BLRT cannot, and was not run."
        + " The table of waves and all counts of people are unweighted." * bool(request.weight)
    )


def sample_section(analysis: Analysis) -> Document:
    data = analysis.data
    spec, has_covariates = analysis.settings.spec, analysis.settings.models != ("u",)
    # A wave's extremes need not be the limits at which the outcome is censored.
    ends = ["At floor", "At ceiling"] if spec.floor is None and spec.ceiling is None else ["At lowest", "At highest"]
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
        describe_model(spec, "The stated model" if analysis.adopted else "The model", False, has_covariates),
        describe_covariates(analysis),
        describe_survey(analysis),
    ]
    return [
        Heading("Data"),
        Paragraph(" ".join(filter(None, sentences))),
        Grid(["Wave", "Time", "n", "Mean", "SD", "Skew", *ends], rows),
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


def _model_title(analysis: Analysis, model: str) -> str:
    variables = analysis.data.variables
    if model == "u":
        return "only time-varying covariates" if variables.time_varying else "no covariates"
    targets = ["class"] * bool(variables.predicting("class"))
    targets += ["each wave" if model == "de" else "growth factors"] * bool(variables.predicting("growth"))
    return f"covariates predict {listed(targets)}"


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
            Heading(f"{model_name(model)}: {_model_title(analysis, model)}"),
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
    source = "the check's model" if analysis.adopted else model_name(advice.model)
    verdict = f"{classes(advice.classes)}, from {source}" if advice.classes else "no class count"
    points = list(advice.reasons)
    if advice.command and not any(advice.command in reason for reason in points):
        points.append(f"To make the check's best model the stated one: {advice.command}")
    return [Heading(f"Recommendation: {verdict} ({advice.confidence} confidence)"), *[Bullets(points)] * bool(points)]
