"""Robust (sandwich) standard errors, as in Mplus's MLR."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import Maximum
from gmmenum.model.parameters import Floats

# In the frame's units one person carries information of about 1, so less than this is none.
NO_INFORMATION = 1e-4


@dataclass(frozen=True)
class Sandwich:
    scores: Floats  # (N, p)
    information: Floats
    covariance: Floats
    flat: Floats  # (p, n): directions in which the likelihood does not change


def sandwich(problem: Problem, maximum: Maximum) -> Sandwich:
    scores = problem.scores(maximum.n_classes, maximum.point)
    information = problem.information(maximum.n_classes, maximum.point)
    values, vectors = np.linalg.eigh(information)
    curved = values > NO_INFORMATION
    inverse = (vectors[:, curved] / values[curved]) @ vectors[:, curved].T
    return Sandwich(scores, information, inverse @ (scores.T @ scores) @ inverse, vectors[:, ~curved])


def standard_errors(
    convert: Callable[[Floats], Mapping[str, Floats]], point: Floats, errors: Sandwich
) -> dict[str, Floats]:
    """For the arrays that `convert` makes from points: 0 if fixed, NaN if on the boundary or undetermined."""
    # The maps to the user's units are at most quadratic, so central differences are exact at any step.
    steps = np.eye(len(point)) / 2
    above, below, centre = convert(point + steps), convert(point - steps), convert(point)
    result = {}
    for name, upper in above.items():
        jacobian = (upper - below[name]).reshape(len(point), -1)
        deviations = np.sqrt(np.maximum((jacobian * (errors.covariance @ jacobian)).sum(axis=0), 0))
        length = np.linalg.norm(jacobian, axis=0)
        undetermined = np.linalg.norm(errors.flat.T @ jacobian, axis=0) > 0.01 * length
        # A variance whose root is zero has a curvature but no slope.
        bend = np.abs(upper + below[name] - 2 * centre[name]).reshape(len(point), -1).max(axis=0)
        result[name] = np.where(undetermined | (length < 1e-3 * bend), np.nan, deviations).reshape(upper.shape[1:])
    return result
