"""Text for the paper: the methods paragraph, and the GRoLTS checklist answered from the run."""

from collections.abc import Iterator

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.decision import describe_covariates, describe_sample
from gmmenum.report.description import describe_model, describe_outcome, describe_times
from gmmenum.report.document import Document, Grid, Heading, Paragraph, fixed
from gmmenum.wording import classes, counted, listed

YOURS = "For the author: "
MODEL_CLAUSES = {
    "u": "U-GMM had no {}covariates",
    "gp": "in GP-GMM, covariates predicted {}",
    "de": "in DE-GMM, covariates predicted {}",
}


def methods_paragraph(analysis: Analysis, fit: Fit | None) -> str:
    settings, data = analysis.settings, analysis.data
    counts = classes(settings.most_classes)
    counts = counts if len(settings.counts) == 1 else f"{settings.least_classes} to {counts}"
    lost = listed([f"{count:,} with {reason}" for reason, count in data.people_left_out.items()])
    lost = lost.replace("with a label in --exclude", "by our own choice")
    sentences = [
        f"We fitted growth mixture models with {counts} to {analysis.n:,} people, measured at "
        f"{describe_times(analysis)}, using gmmenum {analysis.provenance.versions.get('gmmenum', '')}.",
        f"Of {data.people:,} people in the data, we left out {lost}." if lost else "",
        describe_model(settings.spec, "The model", past=True, with_effects=settings.models != ("u",)),
        *_covariates(analysis),
        *_estimation(analysis),
        _search(analysis),
        f"We compared class counts by {_tools(analysis)}, guided by Hu, Leite and Gao (2017)."
        * (len(settings.counts) > 1),
        _check(analysis),
    ]
    if fit is not None and fit is analysis.adopted:
        sentences.append(describe_model(fit.spec, "The model that we report from this check", True, False))
        if few := analysis.n - fit.n:
            sentences.append(
                f"It was fitted without {counted(few, 'outlying person', 'outlying people')}, whom it then classified."
            )
    elif analysis.check and (few := len(analysis.check.left_out)):
        sentences.append(f"The check left out {counted(few, 'outlying person', 'outlying people')}.")
    return " ".join(filter(None, sentences))


def _covariates(analysis: Analysis) -> Iterator[str]:
    data, settings = analysis.data, analysis.settings
    if data.covariates:
        names = [
            each.name + (f" (against {each.levels[0]})" if each.levels else "") for each in analysis.data.covariates
        ]
        if settings.models == ("u",):
            yield f"Only people with a value for {listed([each.name for each in data.covariates])} were analysed."
        else:
            yield f"The {'covariates were' if len(names) > 1 else 'covariate was'} {listed(names)}."
            yield _models(analysis)
            for role, target in ("class", "class"), ("growth", "the outcome within class"):
                if only := [each.name for each in data.covariates if each.role == role]:
                    yield f"We let {listed(only)} predict only {target}."
    if data.time_varying:
        kind = "an effect for each wave" if settings.spec.time_varying_effects == "wave" else "one effect at all times"
        each = "each with" if len(data.time_varying) > 1 else "with"
        yield f"Every model adjusted for the time-varying {listed(data.time_varying)}, {each} {kind}."
    if data.time_varying or settings.models != ("u",):
        yield f"Covariates were {'centred at their means' if settings.spec.center else 'not centred'}."


def _models(analysis: Analysis) -> str:
    variables = analysis.data.variables
    on_class, on_growth = (["class"] * bool(variables.predicting("class")), bool(variables.predicting("growth")))
    fillings = {
        "u": "time-invariant " * bool(variables.time_varying),
        "gp": listed(on_class + ["the growth factors"] * on_growth),
        "de": listed([*on_class, "each wave directly"]),
    }
    text = "; ".join(MODEL_CLAUSES[model].format(fillings[model]) for model in analysis.settings.models)
    return f"{text[0].upper()}{text[1:]}."


def _estimation(analysis: Analysis) -> Iterator[str]:
    spec, data = analysis.settings.spec, analysis.data
    has_variances = bool(spec.n_random) or spec.family.has_residuals
    yield (
        "Estimation was by full-information maximum likelihood, which assumes that outcomes are missing at random, "
        f"with {'variances kept non-negative and ' * has_variances}robust (sandwich) standard errors."
    )
    if spec.family.is_integrated and spec.n_random:
        yield "Random growth factors were integrated out by adaptive quadrature."
    design = ["the weights"] * bool(analysis.request.weight)
    if design:
        yield f"Each person's log-likelihood was weighted by {analysis.request.weight}."
    design += [counted(data.n_clusters, "cluster")] if data.n_clusters else []
    design += [counted(data.n_strata, "stratum", "strata")] if data.n_strata else []
    if design:
        yield (
            f"Standard errors and tests allowed for {listed(design)}; the bootstrap likelihood ratio test cannot, "
            "and was not run."
        )


def _search(analysis: Analysis) -> str:
    settings = analysis.settings
    if settings.most_classes == 1:
        return ""
    # Results of format 1, which hold no covariance, came from a search in one pass.
    least, in_rounds = settings.min_class, any(fit.covariance for fit in analysis.fits)
    size = f"{100 * least:g}% of the sample" if least < 1 else counted(round(least), "person", "people")
    return (
        f"Each model with two or more classes was started from at least {counted(settings.starts, 'set')} of values, "
        f"{'in rounds, ' * in_rounds}and the best solutions were iterated to convergence."
        + f" We accepted only solutions in which every class had an estimated size of at least {size}."
        * bool(least)
    )


def _tools(analysis: Analysis) -> str:
    settings, tests = analysis.settings, []
    if any(fit.lmr for fit in analysis.fits):
        tests.append("the Lo-Mendell-Rubin test")
    if any(fit.blrt for fit in analysis.fits):
        tests.append(f"the bootstrap likelihood ratio test with up to {counted(settings.draws, 'draw')}")
    return listed(["AIC", "BIC", "sample-size adjusted BIC", *tests]) + f" (alpha = {settings.alpha:g})" * bool(tests)


def _check(analysis: Analysis) -> str:
    if not analysis.check or not analysis.check.rivals:
        return ""
    without = f" without {'time-invariant ' * bool(analysis.data.time_varying)}covariates"
    return (
        f"As a check, we counted the classes again by BIC{without * bool(analysis.data.covariates)}, under "
        f"{counted(len(analysis.check.rivals), 'specification')} of the model within classes."
    )


def checklist(analysis: Analysis, fit: Fit | None, has_people: bool) -> Document:
    settings, data, spec = analysis.settings, analysis.data, fit.spec if fit else analysis.settings.spec
    others = f"{'See also the check. ' * bool(analysis.check)}{YOURS}compare others."
    needs_people = f"{YOURS}write this report again with the data file."
    unit = "" if analysis.request.time_unit else f" {YOURS}name the unit."
    spread = (
        f"The model took each wave's time as fixed. {YOURS}say how far the actual dates varied."
        if data.times
        else f"Times differ between people. {YOURS}report their mean and variance by visit."
    )
    covariates = "None were used."
    if data.time_varying or (fit.model != "u" if fit else data.covariates):
        covariates = "In one step with the classes. "
        covariates += describe_covariates(analysis, with_fixed=not fit or fit.model != "u")
    elif settings.models != ("u",):
        compared = listed([model_name(model) for model in settings.models if model != "u"])
        covariates = f"The reported solution has none. They entered {compared} in one step with the classes."
    entropy = "There is no solution." if fit is None else "One class needs none."
    if fit and fit.entropy is not None:
        entropy = f"{fixed(fit.entropy, 3)}; the decision tables give the others."

    def shown(answer: str) -> str:
        return answer if fit else "There is no solution."

    items = [
        ("1", "The metric of time", f"The model used {describe_times(analysis)}.{unit}"),
        ("2", "How time varies within a wave", spread),
        ("3a", "Why data are missing", f"Missing at random is assumed. {YOURS}argue for it."),
        ("3b", "What goes with dropout", "See the section on missing data." if has_people else needs_people),
        ("3c", "How missing data were handled", f"Full-information maximum likelihood. {describe_sample(analysis)}"),
        (
            "4",
            "The outcome's distribution",
            f"See the table of waves. Within class, the outcome is taken as {describe_outcome(spec)}.",
        ),
        ("5", "Software", f"gmmenum {analysis.provenance.versions.get('gmmenum', '')}."),
        ("6a", "Other choices of variation within class", f"The reported model has --random {spec.random}. {others}"),
        (
            "6b",
            "Other choices of variances across classes",
            f"The reported model has --vary {','.join(spec.vary)}. {others}",
        ),
        ("7", "Other shapes of growth", f"The reported model has {spec.basis.describe()}. {others}"),
        ("8", "How covariates entered", covariates),
        ("9", "Starts and final iterations", _search(analysis) or "Only one class was fitted."),
        ("10", "Tools for choosing a model", f"{_tools(analysis)}. {_check(analysis)}".strip()),
        (
            "11",
            "All models fitted, with one class among them",
            f"{counted(len(analysis.fits), 'fit')}{', and those of the check' * bool(analysis.check)}; see the tables."
            + f" {YOURS}add one class with --classes." * (settings.least_classes > 1),
        ),
        ("12", "Class sizes for every model", "See the table of class sizes."),
        ("13", "Entropy", entropy),
        ("14a", "A plot of the chosen solution's means", shown("means.pdf")),
        ("14b", "Plots of every model's means", "trajectories.pdf" + ", for the stated model" * bool(analysis.check)),
        ("14c", "The means over people's own curves", shown("solution.pdf" if has_people else needs_people)),
        ("15", "The chosen solution in numbers", shown("See the table of estimates.")),
        ("16", "Syntax that others can run", f"The command is below. {YOURS}share it with the paper."),
    ]
    source = (
        "The items follow the Guidelines for Reporting on Latent Trajectory Studies (van de Schoot, Sijbrandij, "
        "Winter, Depaoli and Vermunt, 2017), in our own words."
    )
    return [
        Heading("GRoLTS reporting checklist"),
        Paragraph(source),
        Grid(["Item", "Topic", "Answer"], list(map(list, items)), {0, 1, 2}),
    ]
