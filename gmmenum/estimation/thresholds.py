"""Starts in which a covariate threshold decides the class outright.

As a logit grows steep, every gap between neighbouring people holds a maximum of its own, and gradients cannot
move between them. With the classes' densities held fixed, a running sum rates all the gaps at once.
"""

from math import dist

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import Problem
from gmmenum.model.parameters import Floats

STEEP = 8  # change in log odds per SD of the covariates
DECISIVE = 20  # log odds of the people next to a hard threshold
SOFT = 15
SPREADS = (0.3, 0.1, 0.03, 0.01)  # of each round of turns to a threshold
N_TURNS = 16
N_PER_DIVIDE = 6
SAME_MEANS = 0.15  # in standard errors of one person's growth factors
MOST_CELLS = 60_000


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
    problem: Problem, sources: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, NDArray[np.intp]]:
    """Up to `count` of the rows `sources` with a steep logit made hard, best first; and which source each was."""
    layout = problem.layout(sources.shape[1])
    logits, n_lines = slice(layout.n_first, None), 1 + N_TURNS * len(SPREADS) * (layout.n_covariates > 1)
    found = [(source, *each) for source, rows in enumerate(sources) for each in _divides(rows[:, logits])]
    if not found:
        return sources[:0], np.empty(0, np.intp)
    origins, uppers, divides = map(np.array, zip(*found, strict=True))
    level = sources[origins]
    level[:, :, logits] -= uppers[:, :, None] * divides[:, None]
    best = []
    for batch in _batches(np.arange(len(found)), max(MOST_CELLS // problem.n_people, 4)):
        above, below = _side_logliks(problem, level[batch], uppers[batch])
        for part in _batches(np.arange(len(batch)), max(MOST_CELLS // (problem.n_people * n_lines), 1)):
            which, thresholds, gains = _best_thresholds(
                layout.covariates, above[part] - below[part], divides[batch[part], :-1], rng
            )
            best.append((batch[part[which]], thresholds, gains + below[part].sum(axis=1)[which]))
    which, thresholds, logliks = map(np.concatenate, zip(*best, strict=True))
    chosen, means = np.argsort(-logliks.round(6), kind="stable")[:count], level[:, :, layout.block["means"]]
    # Repeats rank close together, so comparing within batches finds nearly all.
    kept = [batch[~_repeats(thresholds[batch], means[which[batch]])] for batch in _batches(chosen, 256)]
    chosen = np.concatenate([chosen[:0], *kept])
    which, thresholds = which[chosen], thresholds[chosen]
    starts = level[which]
    starts[:, :, logits] += uppers[which, :, None] * thresholds[:, None]
    return starts, origins[which]


def _repeats(thresholds: Floats, means: Floats) -> NDArray[np.bool_]:
    """Which have the threshold of an earlier one, and much the same classes: one solution at two degrees of blur."""
    units = thresholds / np.linalg.norm(thresholds, axis=1, keepdims=True)
    later, earlier = np.nonzero(np.tril(np.abs(units @ units.T) > 1 - 1e-13, -1))
    means, repeats = np.sort(means, axis=1), np.zeros(len(means), bool)
    repeats[later[np.abs(means[later] - means[earlier]).max(axis=(1, 2)) < SAME_MEANS]] = True
    return repeats


def _batches(items: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def _side_logliks(problem: Problem, rows: Floats, uppers: NDArray[np.bool_]) -> Floats:
    """(2, n_divides, N): everyone's log-likelihood with only the classes above each divide, and only those below."""
    sides = np.stack([uppers, ~uppers])
    sizes, logliks = sides.sum(axis=2), np.empty((2, len(rows), problem.n_people))
    for size in set(sizes.flat):
        side, divide = np.nonzero(sizes == size)
        logliks[side, divide] = problem.person_logliks(rows[divide][sides[side, divide]].reshape(len(side), size, -1))
    return logliks


def _divides(logits: Floats) -> list[tuple[NDArray[np.bool_], Floats]]:
    """Each steep link in the shortest tree joining the classes: the classes beyond it, and its logit."""
    slopes, classes = logits[:, :-1].tolist(), range(len(logits))
    paths, links = {0: {0}}, []  # from class 0 to each joined class
    while len(paths) < len(classes):
        link = min((dist(slopes[old], slopes[new]), old, new) for old in paths for new in classes if new not in paths)
        _, old, new = link
        paths[new] = paths[old] | {new}
        links.append(link)
    return [
        (np.array([new in paths[each] for each in classes]), logits[new] - logits[old])
        for length, old, new in links
        if length > STEEP / 2
    ]


def _best_thresholds(
    covariates: Floats, gains: Floats, directions: Floats, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The thresholds near each direction above which its people's `gains` have the greatest sums.

    Returns the direction that each came from, its logit on (covariates, 1), and its sum.
    """
    each, n_covariates = np.arange(len(gains)), covariates.shape[1]
    lines = (directions / np.linalg.norm(directions, axis=1, keepdims=True))[:, None]
    sweeps = [_sweep(lines @ covariates.T, gains)]
    peaks = sweeps[0][1].max(axis=2)
    for spread in SPREADS if n_covariates > 1 else ():
        turned = lines[each, None, peaks.round(6).argmax(axis=1)]
        turned = turned + spread * rng.normal(size=(len(gains), N_TURNS, n_covariates))
        sweeps.append(_sweep(turned @ covariates.T, gains))
        lines, peaks = np.hstack([lines, turned]), np.hstack([peaks, sweeps[-1][1].max(axis=2)])
    positions, totals = map(np.hstack, zip(*sweeps, strict=True))
    near = np.flatnonzero(totals > peaks.max(axis=1)[:, None, None] - 3)
    which, line, cut = np.unravel_index(near, totals.shape)
    # Equal sums mean that two lines divide people alike. Complex numbers sort by one part, then by the other.
    distinct = np.unique(which - 1j * totals.take(near).round(8), return_index=True)[1]
    ranks = np.arange(len(distinct)) - np.searchsorted(which[distinct], which[distinct])
    which, line, cut = (index[distinct[ranks < N_PER_DIVIDE]] for index in (which, line, cut))
    lower, upper = positions[which, line, cut + 1], positions[which, line, cut]
    logits = np.column_stack([lines[which, line], -(lower + upper) / 2])
    return which, logits * (2 * DECISIVE / (upper - lower))[:, None], totals[which, line, cut]


def _sweep(positions: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """Positions (n_divides, n_lines, N) in falling order, and the sum of gains above each gap wide enough to cut."""
    n_divides, n_lines, n_people = positions.shape
    order = np.argsort(-positions, axis=2)
    totals = gains.take(order[..., :-1] + n_people * np.arange(n_divides)[:, None, None]).cumsum(axis=2)
    positions = positions.take(order + n_people * np.arange(n_divides * n_lines).reshape(n_divides, n_lines, 1))
    totals[np.diff(positions) >= -1e-6] = -np.inf
    return positions, totals
