"""The multi-start search for the maximum at one class count."""

from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.climb import FINAL, ROUGH, SHARP, Pace, climb
from gmmenum.estimation.problem import Climbs, Problem
from gmmenum.estimation.starts import Proposer, as_starts
from gmmenum.estimation.thresholds import STEEP, hard_thresholds, soften, steepness
from gmmenum.model.parameters import Floats

SAME_MAXIMUM = 0.02
DEFAULT_STARTS = 400
FRESH_SHARE = 0.6
N_POLISHED = 8
N_RUNNERS_UP = 23


@dataclass(frozen=True)
class Maximum:
    """The best solution found, in the frame's coordinates."""

    n_classes: int
    point: Floats
    loglik: float
    converged: bool
    n_starts: int
    replicated: int
    runners_up: Floats  # points, best first


def leaders(climbs: Climbs, count: int, apart: float = SAME_MAXIMUM) -> Climbs:
    """The best climbs that reached different heights."""
    order = np.argsort(-climbs.logliks, kind="stable")[: np.isfinite(climbs.logliks).sum()]
    if count > 1 and len(order) > 1:
        heights = climbs.logliks[order]
        levels = (heights[0] - heights) // apart
        order = order[np.concatenate([[True], levels[1:] > levels[:-1]])]
    return climbs[order[:count]]


class Search:
    """Looks for solutions with one class more than the rows `parent`, and gives up once one passes `enough`.

    Climbs that creep along far below the best one, or below `bar`, are abandoned.
    """

    def __init__(
        self, problem: Problem, parent: Floats, rng: np.random.Generator, enough: float = np.inf, bar: float = -np.inf
    ) -> None:
        self.problem, self.parent, self.rng, self.enough, self.bar = problem, parent, rng, enough, bar
        self.n_classes = len(parent) + 1
        self.layout = problem.layout(self.n_classes)
        self.proposer = Proposer(problem, soften(self.layout, parent), rng)
        self.climbs = Climbs(np.empty((0, self.layout.n_parameters)), np.empty(0), np.empty(0, bool))
        self._origins = np.empty(0)  # the height of the solution that a climb merely carried on from
        self._sharpened = np.empty(0)
        self._n_cuts = 0

    @property
    def satisfied(self) -> bool:
        return self.climbs.best_loglik > self.enough

    def run(self, rows: Floats, pace: Pace = ROUGH, origins: Floats | float = -np.inf) -> None:
        if len(rows):
            starts, bar = as_starts(self.layout, rows), max(self.climbs.best_loglik, self.bar)
            self.climbs += climb(self.problem, self.n_classes, starts, pace, bar, self.enough)
            self._origins = np.concatenate([self._origins, np.broadcast_to(origins, len(rows))])

    def explore(self, n_starts: int) -> None:
        """One round: new starts, variations on the best so far, and hard thresholds."""
        n_fresh = n_starts if n_starts < 100 else round(FRESH_SHARE * n_starts)
        self.run(self.proposer.fresh(n_fresh))
        if n_starts > n_fresh and not self.satisfied:
            self._vary(n_starts - n_fresh)
        if self.layout.n_covariates and not self.satisfied:
            ranks = slice(self._n_cuts, self._n_cuts + max(n_starts // 25, 8))
            self._n_cuts = ranks.stop
            self.run(self.proposer.cut_off(self.parent, ranks), SHARP)
            if self.n_classes == 3 and n_starts >= 100 and not ranks.start:
                self.run(self.proposer.banded(self.problem, n_starts // 25), SHARP)
            self._sharpen(max(n_starts // 10 - 8, 2))

    def _vary(self, count: int) -> None:
        best = leaders(self.climbs, 6, apart=0.05)
        if not len(best):
            return
        which = (len(best) * self.rng.random(count) ** 2).astype(int)
        rows = np.array([soften(self.layout, each) for each in self.layout.rows(best.points)])[which]
        n_nudged = count // 2 if self.layout.n_covariates else 0
        varied = [self.proposer.nudge(rows[:n_nudged])] if n_nudged else []
        origins = np.where(np.arange(count) < n_nudged, best.logliks[which], -np.inf)
        self.run(np.concatenate([*varied, self.proposer.replace_class(rows[n_nudged:])]), origins=origins)

    def _sharpen(self, n_sources: int) -> None:
        """Try hard thresholds in place of the leaders' steep logits, until that stops helping."""
        before = -np.inf
        while self.climbs.best_loglik > before + SAME_MAXIMUM and not self.satisfied:
            before = self.climbs.best_loglik
            # A blurred threshold can lie well below the height that it reaches when hard.
            near = self.climbs[self.climbs.logliks > before - max(n_sources / 4, 3)]
            tried = (np.abs(near.logliks[:, None] - self._sharpened) < SAME_MAXIMUM / 4).any(axis=1)
            sources = leaders(near[~tried & (steepness(self.layout, near.points) > STEEP)], n_sources, apart=0.05)
            if not len(sources):
                return
            self._sharpened = np.concatenate([self._sharpened, sources.logliks])
            count = max(3 * n_sources, 8)
            rows, which = hard_thresholds(self.problem, self.layout.rows(sources.points), count, self.rng)
            self.run(rows, SHARP, sources.logliks[which])

    def polish(self) -> Climbs:
        """Finish the leaders in double precision."""
        best = leaders(self.climbs, N_POLISHED, apart=SAME_MAXIMUM / 4)
        best = best[best.logliks > best.best_loglik - 1]
        if not len(best):
            return best
        polished = climb(self.problem, self.n_classes, as_starts(self.layout, self.layout.rows(best.points)), FINAL)
        # Climbs that stopped level with a leader were on their way to the same place.
        distances = np.abs(self.climbs.logliks[:, None] - best.logliks)
        level = distances.min(axis=1) < SAME_MAXIMUM / 8
        self.climbs.logliks[level] = polished.logliks[distances[level].argmin(axis=1)]
        return polished

    def replicated(self, loglik: float) -> int:
        """How many climbs reached this height without starting from it."""
        return int(((self.climbs.logliks > loglik - SAME_MAXIMUM) & (self._origins < loglik - SAME_MAXIMUM)).sum())

    def is_rugged(self) -> bool:
        """With class residuals, or a steep logit among the leaders, maxima are many and each is hard to hit."""
        near = leaders(self.climbs[self.climbs.logliks > self.climbs.best_loglik - 1], N_POLISHED)
        return "residuals" in self.problem.spec.vary or bool((steepness(self.layout, near.points) > STEEP).any())


def find_maximum(
    problem: Problem,
    parent: Floats,
    n_starts: int,
    rng: np.random.Generator,
    nested: Floats | None = None,
    enough: float = np.inf,
) -> Maximum:
    """The best solution with one class more than the rows `parent`, and no worse than they.

    `nested` holds the rows of the best solutions, best first, that a search of a nested model has found.
    """
    search = Search(problem, parent, rng, enough)
    layout, n_classes = search.layout, search.n_classes

    largest = search.proposer.leads.host
    twins = np.concatenate([parent, parent[[largest]]])
    twins[[largest, -1], -1] -= np.log(2)
    points = layout.points(np.stack([twins] if nested is None else [twins, nested[0]]))
    # Twin classes are as stationary as their parent; the nested solution has yet to climb.
    best = Climbs(points, problem.logliks(n_classes, points), np.arange(len(points)) == 0)
    if nested is not None:
        search.run(nested, SHARP)

    least_starts, most_starts, least_hits = _persistence(problem, nested is not None)
    most_rounds = max(most_starts // max(n_starts, DEFAULT_STARTS), 2)
    for n_rounds in range(1, most_rounds + 1):
        search.explore(n_starts)
        if search.satisfied:
            best += leaders(search.climbs, 1)
            break
        if n_rounds == 1 or search.climbs.best_loglik > best.best_loglik + SAME_MAXIMUM / 4:
            best += search.polish()
        replicated = search.replicated(best.best_loglik)
        long_enough = n_rounds * max(n_starts, DEFAULT_STARTS) >= least_starts
        if (long_enough and replicated >= least_hits) or (replicated >= 2 and not search.is_rugged()):
            break
    best = leaders(best, 1)
    replicated = max(search.replicated(best.best_loglik), 1)
    others = leaders(search.climbs, 1 + N_RUNNERS_UP, apart=0.05)[1:]
    runners_up = others.points[others.logliks > best.best_loglik - 6]
    converged = bool(best.converged[0])
    return Maximum(n_classes, best.points[0], best.best_loglik, converged, len(search.climbs), replicated, runners_up)


def _persistence(problem: Problem, has_nested: bool) -> tuple[int, int, int]:
    """On a rugged likelihood: the least and the most starts, and the hits on the best that end the search."""
    if problem.layout(1).n_covariates < 2:
        # A nested model's maxima lie next to this one's, so its search stands in for a round. Spikes shift too easily.
        rounds = 1 if has_nested and "residuals" not in problem.spec.vary else 2
        return rounds * DEFAULT_STARTS, 4 * DEFAULT_STARTS, 6
    # Several covariates can divide people in far more ways than one can, and chance favours more of them in few people.
    rounds = 8 if problem.n_people < 600 else 4
    return rounds * DEFAULT_STARTS, (rounds + 4) * DEFAULT_STARTS, 12


def one_class_maximum(problem: Problem) -> Maximum:
    climbs = problem.one_class_climbs
    replicated = int((climbs.logliks > climbs.best_loglik - SAME_MAXIMUM).sum())
    best = problem.one_class
    return Maximum(
        1, best.points[0], best.best_loglik, bool(best.converged[0]), len(climbs), replicated, best.points[:0]
    )
