"""Bootstrap draws, and searches of rising effort for their likelihood ratios."""

from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.climb import Pace, climb
from gmmenum.estimation.problem import Climbs, Problem
from gmmenum.estimation.search import Search, find_maximum, leaders
from gmmenum.estimation.starts import Proposer, as_starts
from gmmenum.estimation.thresholds import soften
from gmmenum.model.draw import Sampler
from gmmenum.model.parameters import Floats

NULL = Pace(exact=False, tolerance=2e-3, most_passes=110, slack=0)
GLANCE = Pace(exact=False, tolerance=5e-3, most_passes=18, slack=4e-3)
GLANCE_STARTS = 16
# After the glance come searches with these shares of the starts, and last the search that the data had.
EFFORTS = (0.12, 0.4)
FULL = len(EFFORTS) + 1
# The null's own likelihood ratio, per parameter that its last class added:
FRAGILE = 7  # below this, a draw can lose that class
DISTINCT = 15  # above this, no other maximum can rival the null's


@dataclass
class Draw:
    index: int
    null: Climbs
    alternative: float = -np.inf
    stage: int = 0  # the most thorough search for the alternative that has run to its end
    null_searched: bool = False

    @property
    def lr(self) -> float:
        """Infinite when the null model could not be fitted, so that a failure counts against rejecting."""
        return 2 * max(self.alternative - self.null.best_loglik, 0) if len(self.null) else np.inf


class Bootstrap:
    """Draws from the rows `null`, for the same people, covariates, times and missing cells.

    `simpler` holds the rows with one class fewer still, if any, and `null_lr` is the null's ratio against them.
    """

    def __init__(
        self,
        problem: Problem,
        null: Floats,
        simpler: Floats | None,
        null_lr: float,
        lr: float,
        n_starts: int,
        seed: list[int],
    ) -> None:
        self.problem, self.lr, self.n_starts, self.seed = problem, lr, n_starts, seed
        strength = null_lr / problem.layout(len(null)).own.sum()
        self.null_is_fragile = strength < FRAGILE
        self.simpler = simpler if strength < DISTINCT else None
        self.null_layout = layout = problem.layout(len(null))
        population, covariates = layout.standard_parameters(layout.points(null))
        self.sampler = Sampler(population, problem.frame.loadings, covariates)
        # Starts tailored to the real data would miss on the draws.
        proposer = Proposer(self.problem_of(0), soften(layout, null), self.generator(0, 1))
        self.null_start = as_starts(layout, proposer.leave_boundary(proposer.parent[None].copy(), 0.02))
        self.glance_starts = as_starts(proposer.layout, proposer.fresh(GLANCE_STARTS))

    def generator(self, index: int, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, index, purpose])

    def problem_of(self, index: int) -> Problem:
        """Drawing again from the seed is quick, and keeps memory flat."""
        return self.problem.with_outcomes(self.sampler.draw(self.generator(index, 0))[0])

    def _enough(self, draw: Draw) -> float:
        return draw.null.best_loglik + self.lr / 2

    def glance(self, index: int) -> Draw:
        problem, n_null = self.problem_of(index), self.null_layout.n_classes
        draw = Draw(index, leaders(climb(problem, n_null, self.null_start, NULL), 1))
        if len(draw.null):
            enough = self._enough(draw)
            draw.alternative = climb(problem, n_null + 1, self.glance_starts, GLANCE, enough, enough).best_loglik
        self._confirm(problem, draw)
        return draw

    def search_further(self, draw: Draw) -> None:
        problem, stage, enough = self.problem_of(draw.index), draw.stage + 1, self._enough(draw)
        parent, rng = self.null_layout.rows(draw.null.points[0]), self.generator(draw.index, 1 + stage)
        if stage == FULL:
            found = find_maximum(problem, parent, self.n_starts, rng, enough=enough).loglik
        else:
            search = Search(problem, parent, rng, enough, bar=enough)
            search.explore(max(round(EFFORTS[stage - 1] * self.n_starts), GLANCE_STARTS))
            found = search.climbs.best_loglik
        draw.alternative = max(draw.alternative, found)
        if found <= enough or self.simpler is None or draw.null_searched:
            draw.stage = stage
        self._confirm(problem, draw)

    def _confirm(self, problem: Problem, draw: Draw) -> None:
        """A ratio may look large only because the null model has a better maximum too."""
        if draw.lr < self.lr or draw.null_searched or self.simpler is None:
            return
        search = Search(problem, self.simpler, self.generator(draw.index, FULL + 2))
        for effort in EFFORTS:
            search.explore(max(round(effort * self.n_starts), GLANCE_STARTS))
            rivals = leaders(draw.null + search.climbs, 2, apart=0.1)
            draw.null = rivals[:1]
            contested = len(rivals) > 1 and rivals.logliks[0] - rivals.logliks[1] < 2
            if len(rivals) and not (contested and self.lr <= draw.lr < self.lr + 1.5):
                break
        draw.null_searched = True
