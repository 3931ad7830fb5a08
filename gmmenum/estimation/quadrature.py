"""How many nodes adaptive quadrature needs."""

import numpy as np

from gmmenum.estimation.problem import Problem
from gmmenum.model.parameters import Floats

NODE_COUNTS = (3, 4, 5, 7, 9, 12, 16, 22, 30, 42, 60, 90)  # for each random factor
MOST_NODES = 11_000
MOST_ROUGH_NODES = 150  # one class may need thousands, where it has to span several true ones
ACCURACY = 0.02  # of a reported log-likelihood
ROUGH_LOSS = 0.5  # how far below the maximum a rough rule may lead the optimiser


def refine(problem: Problem, n_classes: int, point: Floats, n_nodes: int) -> tuple[float, float, int]:
    """The log-likelihood once more nodes no longer change it; its error; and the fewest nodes that come close."""
    counts = [count for count in NODE_COUNTS if n_nodes <= count and count**problem.spec.n_random <= MOST_NODES]
    logliks, error = [], np.inf
    for count in counts:
        logliks.append(float(problem.logliks(n_classes, point[None], n_nodes=count)[0]))
        # Errors change sign from one count to the next, so one small step may be luck.
        if (
            len(logliks) > 2
            and (error := max(abs(logliks[-1] - logliks[-2]), abs(logliks[-2] - logliks[-3]) / 4)) < ACCURACY / 4
        ):
            break
    far = np.abs(np.array(logliks) - logliks[-1]) > 0.1 * max(problem.n_people / 1000, 1)
    enough = counts[1 + np.flatnonzero(far)[-1]] if far.any() else counts[0]
    return logliks[-1], error, min(enough, *counts[-3:][:1])


def rough_nodes(problem: Problem, point: Floats) -> int:
    """The fewest nodes whose gradient at the one-class maximum is small enough to search with."""
    most = min(problem.n_nodes, max(each for each in NODE_COUNTS if each**problem.spec.n_random <= MOST_ROUGH_NODES))
    for count in (count for count in NODE_COUNTS if count < most):
        gradient = problem.likelihood(1, n_nodes=count).evaluate(point[None])[1][0]
        if gradient @ problem.inverse_hessian(1) @ gradient / 2 < ROUGH_LOSS:
            return count
    return most
