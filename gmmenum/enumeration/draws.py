"""Bootstrap draws, and searches of rising effort for their likelihood ratios."""

from dataclasses import dataclass

import numpy as np

from gmmenum.enumeration.sequence import ModelSequence, is_settled
from gmmenum.estimation.optimise import OptimiserSettings, Starts, optimise
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.search import Search, needs_double, rounds_for
from gmmenum.estimation.starts import Proposer, leave_boundary
from gmmenum.estimation.units import user_parameters
from gmmenum.model.draw import Sampler
from gmmenum.model.parameters import Floats

NULL = OptimiserSettings(exact=False, tolerance=2e-3, most_passes=110, slack=0)
SCREENING = OptimiserSettings(exact=False, tolerance=5e-3, most_passes=18, slack=4e-3)
SCREENING_STARTS = 16
STAGE_ROUNDS = (0, 1, 2, 3)  # of the search, after the screening fit. The last stage is the search that the data had.
FULL = len(STAGE_ROUNDS)


@dataclass
class Draw:
    index: int
    null: Floats  # rows
    null_merit: float
    search: Search  # for the alternative
    stage: int = 0
    null_searched: bool = False

    @property
    def lr(self) -> float:
        """Infinite when the null model could not be fitted, so that a failure counts against rejecting."""
        return 2 * max(self.search.runs.best_merit - self.null_merit, 0) if np.isfinite(self.null_merit) else np.inf


class Bootstrap:
    """Draws for testing `count` classes against one fewer, with the data's people, covariates, times and gaps."""

    def __init__(self, sequence: ModelSequence, count: int, n_starts: int) -> None:
        self.problem = problem = sequence.problem
        self.count, self.n_rounds, self.seed = count, rounds_for(n_starts), [*sequence.seed, count, 1]
        self.lr = 2 * max(sequence.maxima[count].merit - sequence.maxima[count - 1].merit, 0)
        null, standard = sequence.rows(count - 1), problem.standard
        self.simpler = sequence.rows(count - 2) if count > 2 else None
        population = user_parameters(problem.layout(count - 1), null, standard.origin)
        self.sampler = Sampler(problem.spec, population, standard.origin, standard.data, np.sign(standard.scale))
        self.null_start = self._starts(null[None])
        # Starts tailored to the real data would miss on the draws.
        rng = np.random.default_rng([*self.seed, 0, 1])
        self.screening_starts = self._starts(Proposer(self.problem_of(0)).fresh(null, SCREENING_STARTS, rng))

    def _starts(self, rows: Floats) -> Starts:
        rows = leave_boundary(self.problem.layout(rows.shape[1]), rows)
        return Starts.from_rows(self.problem, rows, needs_double(self.problem, rows))

    def problem_of(self, index: int) -> Problem:
        """Drawing again from the seed is quick, and keeps memory flat."""
        return self.problem.with_outcomes(self.sampler.draw(np.random.default_rng([*self.seed, index, 0]))[0])

    def screen(self, index: int) -> Draw:
        problem = self.problem_of(index)
        null = optimise(problem, self.count - 1, self.null_start, NULL)
        rows = problem.layout(self.count - 1).rows(null.points[0])
        draw = Draw(index, rows, null.best_merit, Search(problem, self.count, [*self.seed, index, 1]))
        if not np.isfinite(draw.null_merit):
            self._search_null(problem, draw)
        if np.isfinite(draw.null_merit):
            draw.search.add(self.screening_starts, SCREENING, self._enough(draw))
        return self._confirmed(problem, draw)

    def search_further(self, draw: Draw) -> Draw:
        search = draw.search
        search.problem = problem = self.problem_of(draw.index)
        proposer, draw.stage = Proposer(problem), draw.stage + 1

        def finished() -> bool:
            if draw.stage < FULL:
                return search.n_rounds >= min(STAGE_ROUNDS[draw.stage], self.n_rounds)
            return is_settled(search, draw.null_merit, self.n_rounds)

        while not finished() and self._confirmed(problem, draw, release=False).lr < self.lr:
            search.explore(draw.null, draw.null_merit if draw.stage == FULL else self._enough(draw), proposer)
        return self._confirmed(problem, draw)

    def _enough(self, draw: Draw) -> float:
        return draw.null_merit + self.lr / 2

    def _confirmed(self, problem: Problem, draw: Draw, release: bool = True) -> Draw:
        """A ratio may look large only because a run has yet to collapse, or because the null has a better maximum."""
        draw.search.settle(self._enough(draw))
        if draw.lr >= self.lr and not draw.null_searched:
            self._search_null(problem, draw)
        if release:
            draw.search.problem = self.problem
        return draw

    def _search_null(self, problem: Problem, draw: Draw) -> None:
        draw.null_searched = True
        if self.simpler is None:
            return
        search, proposer = Search(problem, self.count - 1, [*self.seed, draw.index, 2]), Proposer(problem)
        # A better null matters only if it could undo the exceedance.
        for _ in range(1 if self.lr + 3 < draw.lr < np.inf else 2):
            search.explore(self.simpler, draw.null_merit, proposer)
        if search.runs.best_merit > draw.null_merit:
            draw.null_merit = search.runs.best_merit
            draw.null = search.layout.rows(search.runs.points[search.runs.merits.argmax()])
        elif not np.isfinite(draw.null_merit):
            draw.null_merit = float(
                optimise(problem, self.count - 2, self._starts(self.simpler[None]), NULL).logliks[0]
            )
