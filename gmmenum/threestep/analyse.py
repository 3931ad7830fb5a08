"""Steps two and three, for every variable that was asked about."""

from collections.abc import Iterable

from gmmenum import __version__
from gmmenum.model.parameters import Floats
from gmmenum.threestep import cautions
from gmmenum.threestep.characteristics import characteristics
from gmmenum.threestep.classification import Classification
from gmmenum.threestep.distals import relate_distal
from gmmenum.threestep.findings import FORMAT_VERSION, Caution, Classes, Design, Findings
from gmmenum.threestep.predictors import relate_predictors
from gmmenum.threestep.question import Question
from gmmenum.threestep.sample import Sample


def analyse(
    sample: Sample,
    question: Question,
    design: Design,
    source: str,
    about_fit: Iterable[Caution] | None = None,
    perturbed: Iterable[Floats] | None = None,
) -> Findings:
    """`about_fit` and `perturbed` are for posteriors that come from a fitted solution."""
    known, variables = Classification(sample.posteriors, sample.survey, perturbed), sample.variables
    question.reference_among(known.n_classes)
    found = [Caution("data", note) for note in sample.notes]
    if question.predictors or question.distals:
        found += [*(about_fit or ()), *cautions.about_separation(known), *cautions.about_design(sample.survey)]
    predictors, distals = None, []
    if question.predictors:
        predictors, more = relate_predictors(known, variables["--predictor"], question)
        found += more
    for variable in variables["--distal"]:
        distal, more = relate_distal(known, variable, variables["--control"], question)
        distals.append(distal)
        found += more
    distinct = {each.name: each for named in variables.values() for each in named}
    return Findings(
        format_version=FORMAT_VERSION,
        n=known.n,
        left_out=sample.left_out,
        classes=Classes(
            source=source,
            is_fitted=about_fit is not None,
            count=known.n_classes,
            shares=known.shares,
            assigned=known.counts.tolist(),
            entropy=known.entropy,
            classification=known.table,
            first_step_uncertainty=perturbed is not None,
        ),
        design=design,
        predictors=predictors,
        distals=distals,
        characteristics=[row for each in distinct.values() for row in characteristics(known, each)],
        warnings=found,
        seed=question.seed,
        version=__version__,
    )
