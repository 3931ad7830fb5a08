"""Text for the paper: the methods paragraph, and the GRoLTS checklist answered from the run."""

from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.model.spec import model_name
from gmmenum.report.decision import MODEL_TITLES, describe_covariates, describe_model, describe_sample
from gmmenum.report.document import Document, Grid, Heading, Paragraph, fixed
from gmmenum.report.solution import solution_title
from gmmenum.wording import classes

YOURS = "For the author: "


def _times(analysis: Analysis) -> str:
    if not analysis.data.times:
        return f"each person's own values of {analysis.request.time}"
    return f"{len(analysis.data.times)} waves at times {', '.join(f'{time:.10g}' for time in analysis.data.times)}"


def _search(analysis: Analysis) -> str:
    return (
        f"Each model with two or more classes was started from at least {analysis.settings.starts} sets of values, "
        "and the best solutions were iterated to convergence."
    )


def _tools(analysis: Analysis) -> str:
    settings = analysis.settings
    bootstrap = f", and the bootstrap likelihood ratio test with up to {settings.draws} draws" if settings.draws else ""
    return f"AIC, BIC, sample-size adjusted BIC, the Lo-Mendell-Rubin test{bootstrap} (alpha = {settings.alpha:g})"


def methods(analysis: Analysis, fit: Fit) -> Document:
    settings, advice = analysis.settings, analysis.recommendation
    counts = classes(settings.most_classes)
    counts = counts if len(settings.counts) == 1 else f"{settings.least_classes} to {counts}"
    models = "; ".join(f"{model_name(model)}, in which {MODEL_TITLES[model]}" for model in settings.models)
    models = models.replace("in which no covariates", "without covariates")
    entropy = "" if fit.entropy is None else f", entropy = {fixed(fit.entropy, 2)}"
    shares = ", ".join(f"{share:.1%}" for share in fit.proportions or [])
    sentences = [
        f"We fitted growth mixture models with {counts} to {analysis.n:,} people, measured at {_times(analysis)}, "
        f"using gmmenum {analysis.provenance.versions['gmmenum']}.",
        f"The models were: {models}." if analysis.data.covariates else "",
        describe_model(fit.spec),
        describe_covariates(analysis),
        "Estimation was by full-information maximum likelihood, which assumes that outcomes are missing at random, "
        "with variances kept non-negative and robust (sandwich) standard errors.",
        _search(analysis),
        f"We compared class counts by {_tools(analysis)}, guided by Hu, Leite and Gao (2017).",
        f"We retained {solution_title(fit)} (log-likelihood = {fixed(fit.loglik, 2)}, reached by "
        f"{fit.best_replicated} of {fit.starts} starts{entropy}{f'; class shares {shares}' * (fit.classes > 1)})."
        if advice.classes
        else "",
    ]
    return [Heading("Methods paragraph"), Paragraph(" ".join(filter(None, sentences)))]


def checklist(analysis: Analysis, fit: Fit) -> Document:
    settings, data = analysis.settings, analysis.data
    has_one_class = settings.least_classes == 1
    spread = (
        "They differ between people; report their mean and variance by visit."
        if not data.times
        else "Times were fixed."
    )
    items = [
        ("1", "The metric of time", f"The model used {_times(analysis)}. {YOURS}name the unit."),
        ("2", "How time varies within a wave", f"{spread} {YOURS}say how far the actual dates varied."),
        ("3a", "Why data are missing", f"Missing at random is assumed. {YOURS}argue for it."),
        ("3b", "What goes with dropout", "See the table of those who left early."),
        ("3c", "How missing data were handled", f"Full-information maximum likelihood. {describe_sample(analysis)}"),
        ("4", "The outcome's distribution", "See the table of waves. Outcomes are taken as normal within class."),
        ("5", "Software", f"gmmenum {analysis.provenance.versions['gmmenum']}."),
        (
            "6a",
            "Other choices of variation within class",
            f"This run has --random {settings.spec.random}. {YOURS}compare others.",
        ),
        (
            "6b",
            "Other choices of variances across classes",
            f"This run has --vary {','.join(settings.spec.vary)}. {YOURS}compare others.",
        ),
        ("7", "Other shapes of growth", f"This run has --growth {settings.spec.growth}. {YOURS}compare others."),
        (
            "8",
            "How covariates entered",
            f"In one step with the classes. {describe_covariates(analysis)}" if data.covariates else "None were used.",
        ),
        ("9", "Starts and final iterations", _search(analysis)),
        ("10", "Tools for choosing a model", f"{_tools(analysis)}."),
        (
            "11",
            "All models fitted, with one class among them",
            f"{len(analysis.fits)} fits; see the decision tables."
            + ("" if has_one_class else f" {YOURS}add one class with --classes."),
        ),
        ("12", "Class sizes for every model", "See the table of class sizes."),
        (
            "13",
            "Entropy",
            "One class needs none."
            if fit.entropy is None
            else f"{fixed(fit.entropy, 3)}; the decision tables give the others.",
        ),
        ("14a", "A plot of the chosen solution's means", "solution.pdf"),
        ("14b", "Plots of every model's means", "trajectories.pdf"),
        ("14c", "The means over people's own curves", "solution.pdf"),
        ("15", "The chosen solution in numbers", "See the table of estimates."),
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
