"""What became of each class: the means or shares of one later outcome."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from gmmenum.model.parameters import Floats
from gmmenum.threestep import cautions
from gmmenum.threestep.classification import Classification
from gmmenum.threestep.findings import Caution, Distal, Pair
from gmmenum.threestep.inference import Z_95, Estimate, holm
from gmmenum.threestep.methods import Step
from gmmenum.threestep.objective import NoSolution
from gmmenum.threestep.question import Question
from gmmenum.threestep.regressions import Joint, Linear, Logistic, Membership, Normal
from gmmenum.threestep.variables import Variable, coded, having_all, standardised

AT_BOUND = 1e-7  # a share this near to 0 or 1 is there


def relate_distal(
    classification: Classification, variable: Variable, controls: Sequence[Variable], question: Question
) -> tuple[Distal, list[Caution]]:
    n_classes, present = classification.n_classes, having_all([variable, *controls])
    step = Step(classification, present, question.distal_method, question.seed)
    outcome = variable.among(present)
    outcomes = coded([outcome], np.ones(len(outcome.values), bool), "--distal")[1]
    # The outcome is reported as origin + unit * (the regression's columns) @ spread.
    origin: Floats = np.zeros(1)
    unit, spread, kind = 1.0, np.eye(1), "binary"
    if outcome.levels is None:
        (outcomes, origin, (unit,)), kind = standardised(outcomes, step.weights), "continuous"
    elif (n_levels := len(outcome.levels)) > 2:
        origin, spread = np.eye(n_levels)[0], np.eye(n_levels)[1:] - np.eye(n_levels)[0]
        kind = "categorical"

    found = cautions.about_sizes(step, outcome.name)
    try:
        estimate = _class_means(step, outcome, outcomes, controls, found)
    except NoSolution:
        estimate = Estimate.unknown(n_classes * len(spread))
        found.append(cautions.no_solution(step, outcome.name))

    def reported(between: Floats) -> tuple[Floats, Floats]:
        """These combinations of the classes, and their errors, in the outcome's own terms."""
        mapped = estimate.mapped(np.kron(between, spread.T))
        shape = between.shape[:-1] + (len(origin),) * (kind == "categorical")
        return unit * mapped.values.reshape(shape), unit * mapped.errors.reshape(shape)

    each_class, each_column = np.eye(n_classes), np.eye(len(spread))
    means, errors = reported(each_class)
    means = means + origin
    lower, upper = means - Z_95 * errors, means + Z_95 * errors
    if kind != "continuous":
        bound = np.abs(means - (means > 0.5)) < AT_BOUND
        means, errors = np.where(bound, means > 0.5, means), np.where(bound, np.nan, errors)
        possible = (means > 0) & (means < 1)
        lower, upper = (
            np.where(possible, limit.clip(0, 1), np.where(bound, np.nan, limit)) for limit in (lower, upper)
        )
        found += cautions.about_shares(outcome.name, means)

    couples = list(combinations(range(n_classes), 2))
    tests = [estimate.mapped(np.kron(each_class[a] - each_class[b], each_column)).test() for a, b in couples]
    pairs = []
    for (a, b), test, adjusted in zip(couples, tests, holm([test.p for test in tests]), strict=True):
        difference, error = reported(each_class[a] - each_class[b])
        error = np.where(error > AT_BOUND * unit, error, np.nan)
        low, high = difference - Z_95 * error, difference + Z_95 * error
        pairs.append(Pair((a + 1, b + 1), difference, error, low, high, *test, adjusted))
    overall = estimate.mapped(np.kron(each_class[1:] - each_class[0], each_column)).test()
    missing = {each.name: int((~each.seen).sum()) for each in (variable, *controls)}
    about = outcome.name, step.method, len(outcomes), missing, kind, outcome.levels, [each.name for each in controls]
    return Distal(*about, means, errors, lower, upper, *overall, pairs), found


def _adjusting(step: Step, controls: Sequence[Variable]) -> Floats:
    return standardised(coded(controls, step.present, "--control")[1], step.weights)[0]


def _class_means(
    step: Step, outcome: Variable, outcomes: Floats, controls: Sequence[Variable], found: list[Caution]
) -> Estimate:
    """Of the columns of `outcomes`, (K, J) flattened. What is amiss is added to `found`."""
    n_classes, is_continuous = step.classification.n_classes, outcome.levels is None
    if step.counts.min() < 2:
        raise NoSolution
    if step.method == "lanza":
        # Without the square, the logit would assume that the classes have equal variances.
        curved = is_continuous and len(np.unique(outcomes)) > 2
        predictors = np.hstack([outcomes, outcomes**2]) if curved else outcomes
        return step.lanza_means(outcomes, standardised(predictors, step.weights)[0])

    # Unadjusted shares are plain means. Left so, BCH's can fall outside 0 to 1 and show that the method has failed.
    kind: type[Linear | Logistic | Normal] = Linear if is_continuous or not controls else Logistic
    if step.method == "ml":
        kind = Normal if is_continuous else Logistic
    regression = kind(outcomes, _adjusting(step, controls), n_classes)

    def means(estimate: Estimate) -> Estimate:
        values, slopes = regression.means(estimate.point[: regression.n_parameters], step.weights)
        return estimate.mapped(slopes @ np.eye(regression.n_parameters, len(estimate.point)), values)

    if step.method == "ml":
        # As in Mplus, those who lack only the outcome still inform the classes' sizes.
        wider = replace(step, present=having_all(controls) if controls else np.ones_like(step.present))
        joint = Joint(regression, Membership(_adjusting(wider, controls), n_classes), step.present[wider.present])
        estimate = wider.estimate(joint)
        posteriors = wider.objective(joint).responsibilities(estimate.point)[joint.seen]
        found += cautions.about_reforming(step, outcome.name, posteriors)
        return means(estimate)
    if step.method == "bch" and isinstance(regression, Linear) and is_continuous:
        estimate = step.estimate(regression)
        variances = step.weights @ (step.objective(regression).links * -regression.log_densities(estimate.point))
        found += cautions.about_variances(outcome.name, variances)
        return means(estimate)
    return step.estimate(regression, means)
