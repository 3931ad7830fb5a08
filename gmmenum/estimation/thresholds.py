"""Starts in which a covariate threshold decides the class outright.

As a logit grows steep, every gap between neighbouring people holds a maximum of its own, and gradients cannot
move between them. With the classes' densities held fixed, a running sum rates all the gaps at once.
"""

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import Climbs, Problem
from gmmenum.model.parameters import Floats, softmax

STEEP = 8  # change in log odds per SD of the covariates
DECISIVE = 20  # log odds of the people next to a hard threshold
SOFT = 15
N_TURNS = 16
N_PER_DIVIDE = 6


def steepness(layout: Layout, points: Floats) -> Floats:
    """The greatest change per SD in the log odds between two classes."""
    slopes = layout.rows(points)[..., layout.n_first : -1]
    squares = ((slopes[..., :, None, :] - slopes[..., None, :, :]) ** 2).sum(axis=-1)
    return np.sqrt(squares.max(axis=(-1, -2)))


def soften(layout: Layout, rows: Floats) -> Floats:
    """One solution's rows with its hard thresholds blurred, so that gradients can move them again."""
    rows = rows.copy()
    for upper, divide in _divides(rows[:, layout.n_first :]):
        rows[upper, layout.n_first :] -= divide * max(1 - SOFT / float(np.linalg.norm(divide[:-1])), 0)
    return rows


def hard_thresholds(
    problem: Problem, layout: Layout, sources: Climbs, rng: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Rows with promising thresholds, their log-likelihoods before any climbing, and which source each came from."""
    all_rows = layout.rows(sources.points)
    batches = np.array_split(all_rows, min(1 + problem.n_people // 25_000, len(all_rows)))
    all_densities = (each for batch in batches for each in problem.densities(layout.n_classes, batch))
    predictors = np.vstack([layout.covariates.T, np.ones(problem.n_people)])
    starts, logliks, origins = [], [], []

    def mixed(logits: Floats, densities: Floats) -> Floats:
        return np.log((softmax(logits @ predictors, axis=0) * densities).sum(axis=0))

    for source, rows in enumerate(all_rows):
        densities = np.ascontiguousarray(next(all_densities).T)
        common = sources.logliks[source] - mixed(rows[:, layout.n_first :], densities).sum()
        for upper, divide in _divides(rows[:, layout.n_first :]):
            logits = rows[:, layout.n_first :] - np.outer(upper, divide)
            above, below = (mixed(logits[side], densities[side]) for side in (upper, ~upper))
            thresholds, gains = _best_thresholds(layout.covariates, above - below, divide[:-1], rng)
            starts += [np.hstack([rows[:, : layout.n_first], logits + np.outer(upper, each)]) for each in thresholds]
            logliks += list(common + below.sum() + gains)
            origins += [source] * len(gains)
    return np.array(starts), np.array(logliks), np.array(origins, np.intp)


def _divides(logits: Floats) -> list[tuple[NDArray[np.bool_], Floats]]:
    """Each steep link in the shortest tree joining the classes: the classes beyond it, and its logit."""
    slopes = logits[:, :-1]
    distances = np.linalg.norm(slopes[:, None] - slopes, axis=2)
    joined = np.arange(len(logits)) == 0
    beyond, links = np.eye(len(logits), dtype=bool), []
    while not joined.all():
        old, new = divmod(int(np.where(np.outer(joined, ~joined), distances, np.inf).argmin()), len(logits))
        joined[new] = True
        beyond[:, new] |= beyond[:, old]
        links.append((old, new))
    return [(beyond[new], logits[new] - logits[old]) for old, new in links if distances[old, new] > STEEP / 2]


def _best_thresholds(
    covariates: Floats, gains: Floats, direction: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Logits (covariates, 1) of the thresholds above which people's `gains` have the greatest sums, and the sums."""
    directions = direction[None] / np.linalg.norm(direction)
    positions, totals = _sweep(directions @ covariates.T, gains)
    for spread in (0.3, 0.1, 0.03, 0.01) if len(direction) > 1 else ():
        turned = directions[totals.max(axis=1).round(6).argmax()] + spread * rng.normal(size=(N_TURNS, len(direction)))
        directions = np.vstack([directions, turned])
        positions, totals = map(np.vstack, zip((positions, totals), _sweep(turned @ covariates.T, gains), strict=True))
    # Equal sums mean that two directions divide people alike.
    line, cut = np.nonzero(totals > totals.max() - 3)
    best = np.unique(-totals[line, cut].round(8), return_index=True)[1][:N_PER_DIVIDE]
    line, cut = line[best], cut[best]
    lower, upper = positions[line, cut + 1], positions[line, cut]
    logits = np.column_stack([directions[line], -(lower + upper) / 2])
    return logits * (2 * DECISIVE / (upper - lower))[:, None], totals[line, cut]


def _sweep(positions: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Positions in falling order, and the sum of gains above each gap that is wide enough to cut."""
    order = np.argsort(-positions, axis=1)
    positions = np.take_along_axis(positions, order, axis=1)
    return positions, np.where(np.diff(positions) < -1e-6, np.cumsum(gains[order], axis=1)[:, :-1], -np.inf)
