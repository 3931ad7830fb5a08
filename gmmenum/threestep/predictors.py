"""Who is in each class: the multinomial regression of class on all the predictors together."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, permutations

import numpy as np

from gmmenum.model.parameters import Floats
from gmmenum.threestep import cautions
from gmmenum.threestep.classification import Classification
from gmmenum.threestep.findings import Caution, Contrast, Predictors, PredictorTest
from gmmenum.threestep.inference import Z_95, Estimate, Test, holm
from gmmenum.threestep.methods import Step
from gmmenum.threestep.objective import NoSolution
from gmmenum.threestep.question import Question
from gmmenum.threestep.regressions import Membership
from gmmenum.threestep.variables import Variable, coded, having_all, standardised

# As a cell empties, a log odds ratio's error grows faster than it does, and Wald's test loses its power.
WIDEST_ERROR = 1.0


def relate_predictors(
    classification: Classification, variables: Sequence[Variable], question: Question
) -> tuple[Predictors, list[Caution]]:
    n_classes, present = classification.n_classes, having_all(variables)
    reference = question.reference_among(n_classes)
    step = Step(classification, present, question.predictor_method, question.seed)
    codings, columns = coded(variables, present, "--predictor")
    predictors, _, sds = standardised(columns, step.weights)
    membership, found = Membership(predictors, n_classes), cautions.about_sizes(step, None)
    try:
        estimate = step.estimate(membership)
        if np.isnan(estimate.values).any():
            found.append(cautions.INFINITE_ODDS)
    except NoSolution:
        estimate = Estimate.unknown(membership.n_parameters)
        found.append(cautions.no_solution(step, None))

    # Row (k, j) picks out class k's slope on term j. The first class's are 0.
    terms = [term for coding in codings for term in coding.columns]
    picks = np.eye(n_classes * (1 + len(terms)))[:, 1 + len(terms) :].reshape(n_classes, 1 + len(terms), -1)[:, 1:]
    by_term = [_contrasts(term, estimate, picks[:, j], sds[j]) for j, term in enumerate(terms)]
    coefficients, errors = np.zeros((2, n_classes, len(terms)))
    against = []
    for j, contrasts in enumerate(by_term):
        for each in (each for each in contrasts if each.classes[1] == reference):
            coefficients[each.classes[0] - 1, j], errors[each.classes[0] - 1, j] = each.coefficient, each.standard_error
            against.append(each)

    tests, owners = [], np.repeat(np.arange(len(codings)), [len(coding.columns) for coding in codings])
    for at, coding in enumerate(codings):
        rows = picks[1:, owners == at].reshape(-1, membership.n_parameters)
        test, kind = estimate.mapped(rows).test(), "wald"
        # Errors are for a change of category, or of two SDs in a number.
        spans = [2 if len(np.unique(each)) > 2 else np.ptp(each) for each in predictors.T[owners == at]]
        widest = [
            np.fmax.reduce([each.standard_error for each in by_term[j]]) * sds[j] for j in np.flatnonzero(owners == at)
        ]
        if is_wide := bool((np.multiply(widest, spans) > WIDEST_ERROR).any()):
            found.append(cautions.about_wide_odds(coding.name))
        if is_wide or np.isnan(test.chi2):
            with suppress(NoSolution):
                reduced = Membership(predictors[:, owners != at], n_classes)
                test, kind = step.score_test(membership, reduced, rows.sum(axis=0) > 0), "score"
        is_binary = coding.levels is None and bool(np.isin(columns[:, owners == at], (0, 1)).all())
        tests.append(PredictorTest(coding.name, *test, kind, coding.columns, coding.levels, is_binary))

    missing = {each.name: int((~each.seen).sum()) for each in variables}
    pairs = [each for contrasts in by_term for each in contrasts if each.classes[0] < each.classes[1]]
    n = int(present.sum())
    return Predictors(step.method, n, missing, terms, reference, coefficients, errors, tests, against, pairs), found


def _contrasts(term: str, estimate: Estimate, picks: Floats, sd: float) -> list[Contrast]:
    """Every pair of classes, both ways round."""
    ordered = list(permutations(range(len(picks)), 2))
    differences = {(k, other): estimate.mapped((picks[k] - picks[other])[None]) for k, other in ordered}
    tests: dict[tuple[int, ...], Test] = {pair: differences[pair].test() for pair in combinations(range(len(picks)), 2)}
    adjusted = dict(zip(tests, holm([test.p for test in tests.values()]), strict=True))
    contrasts = []
    for (k, other), difference in differences.items():
        value, error, pair = difference.values[0] / sd, difference.errors[0] / sd, tuple(sorted((k, other)))
        with np.errstate(over="ignore"):
            ratio, lower, upper = np.exp(value + Z_95 * error * np.array([0, -1, 1]))
        contrasts.append(
            Contrast(term, (k + 1, other + 1), value, error, ratio, lower, upper, tests[pair].p, adjusted[pair])
        )
    return contrasts
