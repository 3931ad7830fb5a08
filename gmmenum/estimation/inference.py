"""Robust (sandwich) standard errors, as in Mplus's MLR."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.maximum import NO_INFORMATION, Maximum
from gmmenum.estimation.problem import Problem
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats

STEP = 1e-3


@dataclass(frozen=True)
class Sandwich:
    scores: Floats  # (independent units, p): their cross-products are the sandwich's filling
    covariance: Floats
    flat: Floats  # (p, n): directions that the data do not determine
    is_saddle: bool
    newton_gain: float  # what one more step would add to the log-likelihood
    unit: float


def sandwich(problem: Problem, maximum: Maximum) -> Sandwich:
    by_person = problem.scores(maximum.n_classes, maximum.point, maximum.n_nodes)
    gradient, scores = by_person.sum(axis=0), by_sampling_unit(by_person, problem.standard.data)
    information = problem.information(maximum.n_classes, maximum.point, n_nodes=maximum.n_nodes)
    if maximum.unbounded is not None:
        others = np.eye(len(information)) - maximum.unbounded @ maximum.unbounded.T
        information = others @ information @ others
    values, vectors = np.linalg.eigh(information)
    curved = values > NO_INFORMATION / 10
    inverse = (vectors[:, curved] / values[curved]) @ vectors[:, curved].T
    layout = problem.layout(maximum.n_classes)
    unit = float(layout.unit(layout.rows(maximum.point)))
    is_saddle = bool(values[0] < -0.05 - 1e-7 * values[-1])
    return Sandwich(
        scores,
        inverse @ (scores.T @ scores) @ inverse,
        vectors[:, ~curved],
        is_saddle,
        float(gradient @ inverse @ gradient / 2),
        unit,
    )


def by_sampling_unit(scores: Floats, data: Observations) -> Floats:
    """Scores summed by cluster and centred within strata. A stratum's only cluster keeps the overall mean, 0."""
    if data.clusters is None and data.strata is None:
        return scores
    clusters = np.arange(len(data)) if data.clusters is None else data.clusters
    _, firsts, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    strata = np.zeros(len(firsts), np.intp) if data.strata is None else data.strata[firsts]
    sums = np.column_stack([np.bincount(clusters, column) for column in scores.T])
    counts = np.bincount(strata)[strata, None]
    means = np.column_stack([np.bincount(strata, column) for column in sums.T])[strata] / counts
    return (sums - means * (counts > 1)) * np.sqrt(counts / np.maximum(counts - 1, 1))


def delta_method(convert: Callable[[Floats], Floats], point: Floats, errors: Sandwich) -> Floats:
    """The Jacobian (p, n) of what `convert` makes from points; NaN for a value on the boundary or undetermined."""
    steps = STEP * np.eye(len(point))
    above, below = convert(point + steps), convert(point - steps)
    jacobian = (above - below) / (2 * STEP)
    length = np.linalg.norm(jacobian, axis=0)
    undetermined = np.linalg.norm(errors.flat.T @ jacobian, axis=0) > 0.01 * length
    # A variance whose root is zero has a curvature but no slope.
    centre = convert(point[None])
    curvature = np.maximum(np.abs(above + below - 2 * centre) - 1e-13 * np.abs(centre), 0).max(axis=0) / STEP**2
    return np.where(undetermined | (length < 2.5e-4 * errors.unit * curvature), np.nan, jacobian)


def standard_errors(jacobian: Floats, errors: Sandwich) -> Floats:
    return np.sqrt(np.maximum((jacobian * (errors.covariance @ jacobian)).sum(axis=0), 0))
