"""The multi-start search at one class count.

It goes in rounds, each decided by the seed and its own number. So a longer search holds every shorter one.
"""

from dataclasses import replace
from itertools import accumulate, count

import numpy as np

from gmmenum.estimation.optimise import FINAL, ROUGH, OptimiserSettings, Runs, Starts, has_sliver, optimise
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.starts import Proposer, shake_class
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

SAME_MAXIMUM = 0.02
NO_GAIN = 0.005  # two classes that have not quite met can still show this much
ROUNDS = (16, 48, 80, 128, 128)  # starts; later rounds are like the last
DEFAULT_STARTS = sum(ROUNDS)
N_LEADERS = 8
LOCAL_WORK = 256_000  # starts times cells. Small samples have the most maxima, and get the most starts.


def round_size(number: int) -> int:
    return ROUNDS[min(number, len(ROUNDS) - 1)]


def rounds_for(n_starts: int) -> int:
    return next(n for n, total in enumerate(accumulate(map(round_size, count())), 1) if total >= n_starts)


def leaders(merits: Floats, most: int, apart: float = SAME_MAXIMUM) -> Indices:
    """The best runs that reached different heights."""
    order = np.argsort(-merits, kind="stable")[: np.isfinite(merits).sum()]
    if most > 1 and len(order) > 1:
        order = order[np.diff((merits[order[0]] - merits[order]) // apart, prepend=-1) > 0]
    return order[:most]


def needs_double(problem: Problem, rows: Floats) -> bool:
    if not problem.spec.family.has_residuals:
        return bool(problem.spec.distribution != "ordinal" and problem.standard.data.values.mean() > 30)
    return bool(has_sliver(problem.layout(1), rows.reshape(-1, 1, rows.shape[-1])).any())


class Search:
    def __init__(self, problem: Problem, n_classes: int, seed: list[int], settings: OptimiserSettings = ROUGH) -> None:
        self.problem, self.n_classes, self.seed, self.layout = problem, n_classes, seed, problem.layout(n_classes)
        self.runs = Runs(np.empty((0, self.layout.n_parameters)), *(np.empty(0, kind) for kind in "d?d?"))
        self.settings, self.n_rounds = settings, 0
        self._effort = np.empty(0, np.intp)  # 1 once a run has been seen through, 2 once polished

    def explore(self, parent: Floats, incumbent: float, proposer: Proposer) -> None:
        """One more round: new starts, and variations on the leaders. `parent` has one class fewer."""
        rng, size = np.random.default_rng([*self.seed, self.n_rounds]), round_size(self.n_rounds)
        n_varied = size // 2 if np.isfinite(self.runs.best_merit) and self.n_rounds > 1 else 0
        rows = proposer.fresh(parent, size - n_varied, rng)
        if n_varied:
            chosen = self.layout.rows(self._some_leaders(n_varied, rng).points)
            rows = np.concatenate([rows, proposer.replace_class(chosen, rng)])
        self.n_rounds += 1
        self.add(Starts.from_rows(self.problem, rows, needs_double(self.problem, parent)), self.settings, incumbent)
        self.settle(incumbent)
        if self.n_rounds > 2 and set(self.layout.spec.vary) - {"means", "intercept"}:
            self._move_one_class(parent, incumbent, proposer, rng)

    def _move_one_class(self, parent: Floats, incumbent: float, proposer: Proposer, rng: np.random.Generator) -> None:
        """A small class with its own variances or effects has many maxima, each with slightly different members."""
        size = min(max(LOCAL_WORK // self.problem.work, 16), 256)
        rows, least = proposer.seat_class(parent, size, rng), np.full(size, incumbent)
        if np.isfinite(self.runs.best_merit):
            origins = self._some_leaders(size, rng)
            rows = np.concatenate([rows, shake_class(self.problem, self.layout, origins.points, rng)])
            # Falling back to where it began would be no evidence for a maximum.
            least = np.concatenate([least, origins.merits + SAME_MAXIMUM])
        starts = Starts.from_rows(self.problem, rows, needs_double(self.problem, parent))
        self.add(starts, self.settings, incumbent, least)
        self.settle(incumbent)

    def _some_leaders(self, count: int, rng: np.random.Generator) -> Runs:
        best = leaders(self.runs.merits, N_LEADERS, apart=0.05)
        return self.runs[best[np.sort((len(best) * rng.random(count) ** 2).astype(int))]]

    def add(self, starts: Starts, settings: OptimiserSettings, incumbent: float, least: Floats | None = None) -> None:
        """With `least`, only the runs whose merit passes it are kept."""
        runs = optimise(self.problem, self.n_classes, starts, settings, max(self.runs.best_merit, incumbent))
        runs = runs if least is None else runs[runs.merits > least]
        self.runs = self.runs + runs if len(self.runs) else runs
        self._effort = np.concatenate([self._effort, runs.converged & (settings.tolerance <= self.settings.tolerance)])

    def settle(self, incumbent: float = -np.inf) -> None:
        """The best run may be on its way to collapse, or to a threshold. See it through, and the next, in turn."""
        patient = replace(self.settings, most_passes=400)
        while self.runs.best_merit > incumbent and not self._effort[self.runs.merits.argmax()]:
            rivals = (self.runs.merits >= self.runs.merits[self._effort > 0].max(initial=incumbent)) & (
                self._effort == 0
            )
            self._continue(leaders(np.where(rivals, self.runs.merits, -np.inf), 2 * N_LEADERS), patient, 1)

    def polish(self) -> None:
        """Finish the leaders in double precision."""
        while len(best := leaders(self.runs.merits, N_LEADERS, SAME_MAXIMUM / 4)) and self._effort[best[0]] < 2:
            near = (self.runs.merits[best] > self.runs.best_merit - 1) & (self._effort[best] < 2)
            self._continue(best[near], FINAL, 2)

    def _continue(self, which: Indices, settings: OptimiserSettings, effort: int) -> None:
        rows = self.layout.rows(self.runs.points[which])
        double = settings.exact or needs_double(self.problem, rows)
        incumbent = self.runs.merits[self._effort >= effort].max(initial=-np.inf)
        further = optimise(
            self.problem, self.n_classes, Starts.from_rows(self.problem, rows, double), settings, incumbent
        )
        # Runs that stopped level with one of these were on their way to the same place.
        distances = np.abs(self.runs.merits[:, None] - self.runs.merits[which])
        level = (distances.min(axis=1) < SAME_MAXIMUM / 8) & (self._effort < effort)
        source = distances[level].argmin(axis=1)
        # One that ran into a sliver has to go on in double precision.
        unfinished = (
            np.zeros(len(further), bool) if double else has_sliver(self.layout, self.layout.rows(further.points))
        )
        self.runs[level], self._effort[level] = further[source], effort - unfinished[source]

    def hits(self) -> int:
        return int((self.runs.merits > self.runs.best_merit - SAME_MAXIMUM).sum())
