"""Robust (sandwich) standard errors, as in Mplus's MLR."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import Maximum
from gmmenum.model.parameters import Floats, Parameters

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


def standard_errors(layout: Layout, point: Floats, order: NDArray[np.intp], errors: Sandwich) -> Parameters:
    """In the user's units: 0 for a fixed value, NaN for one on the boundary or not determined by the data."""
    # The map to the user's units is quadratic, so central differences are exact at any step.
    steps = np.eye(len(point)) / 2
    above, below = (layout.user_parameters(point + sign * steps, order) for sign in (1, -1))
    lower = dict(below.items())
    result = {}
    for name, upper in above.items():
        jacobian = (upper - lower[name]).reshape(len(point), -1)
        deviations = np.sqrt(np.maximum((jacobian * (errors.covariance @ jacobian)).sum(axis=0), 0))
        length = np.linalg.norm(jacobian, axis=0)
        undetermined = np.linalg.norm(errors.flat.T @ jacobian, axis=0) > 0.01 * length
        if name in ("growth_covariance", "residual_variances"):
            # A square root at zero has a curvature but no slope.
            bend = np.abs(upper + lower[name]).reshape(len(point), -1).max(axis=0)
            undetermined |= length < 1e-3 * bend
        result[name] = np.where(undetermined, np.nan, deviations).reshape(upper.shape[1:])
    return Parameters(**result)
