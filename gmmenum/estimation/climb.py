"""Running a batch of starts to their maxima."""

from dataclasses import dataclass

import numpy as np

from gmmenum.estimation.collapse import collapsed
from gmmenum.estimation.problem import EXACT_TOLERANCE, Climbs, Problem
from gmmenum.estimation.starts import Starts

MOST_LANES = 16  # starts that the core can climb side by side


@dataclass(frozen=True)
class Pace:
    exact: bool  # double precision
    tolerance: float
    most_passes: int  # and as many again for every 40 parameters
    slack: float  # a climb is abandoned when it expects to gain less than this share of its distance from the best


ROUGH = Pace(exact=False, tolerance=2e-4, most_passes=110, slack=5e-4)
SHARP = Pace(exact=True, tolerance=2e-4, most_passes=200, slack=2e-3)
FINAL = Pace(exact=True, tolerance=EXACT_TOLERANCE, most_passes=800, slack=2e-5)


def climb(
    problem: Problem, n_classes: int, starts: Starts, pace: Pace, bar: float = -np.inf, enough: float = np.inf
) -> Climbs:
    """`bar` is the best log-likelihood so far, and all climbs stop once one passes `enough`.

    Collapsed solutions get a log-likelihood of minus infinity.
    """
    layout = problem.layout(n_classes)
    passes = round(pace.most_passes * (1 + layout.n_parameters / 40))

    def run(batch: Starts) -> Climbs:
        # A collapsing leader would set the bar for sound climbs, so such a batch runs without one.
        for trust_leader in (False,) if "residuals" in problem.spec.vary else (True, False):
            goal = enough + 0.05 + 1e-6 * problem.n_observations if trust_leader else np.inf
            with problem.workers:
                maximise = problem.optimiser(n_classes, pace.exact).maximise
                climbs = Climbs(
                    *maximise(batch.points, batch.scales, pace.tolerance, passes, pace.slack, bar, goal, trust_leader)
                )
                if not pace.exact:
                    _rescore(problem, n_classes, climbs, max(0.004, 4 * pace.tolerance))
                fallen = collapsed(layout, climbs.points)
            if not fallen.any():
                break
        climbs.logliks[fallen] = -np.inf
        return climbs

    # Batches follow from the size of the job alone, never from the number of workers.
    work = problem.n_people * n_classes * (layout.n_columns + layout.n_covariates)
    count = 1 if problem.is_small else max(min(work // 30_000, len(starts) // 60), 1)
    if count == 1 and (len(starts) <= MOST_LANES or pace.exact or not layout.n_covariates):
        return run(starts)
    # One steep logit slows every lane, so steep starts go together.
    order = np.argsort(starts.steepness.round(3), kind="stable")
    parts = [order[part::count] for part in range(count)]
    first, *others = problem.workers.map(run, [starts[part] for part in parts])
    return sum(others, first)[np.argsort(np.concatenate(parts))]


def _rescore(problem: Problem, n_classes: int, climbs: Climbs, allowed: float) -> None:
    """Single precision blurs long sums and steep logits, so measure the contenders among those again."""
    blur = 3e-7 * problem.n_observations + 1e-7 * problem.n_people * np.abs(climbs.points).max(axis=1)
    if (worst := blur.max()) <= allowed:
        return
    unsure = (blur > allowed) & (climbs.logliks > climbs.best_loglik - 1 - 10 * worst)
    if unsure.any():
        climbs.logliks[unsure] = problem.logliks(n_classes, climbs.points[unsure])
