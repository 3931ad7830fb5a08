"""The bootstrap likelihood ratio test, with Besag and Clifford's sequential p-value.

A draw only has to settle whether its ratio reaches the observed one. Each gets a glance. Then those most likely
to hide a larger ratio are searched further, until what may still be hidden could hardly change the result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, factorial

import numpy as np

from gmmenum.enumeration.draws import Bootstrap, Draw
from gmmenum.model.parameters import Floats

# For a search of each stage: how often its ratio falls short of the full search's, and by how much on average.
# They are rough figures from simulated draws; benchmarks/blrt.py checks the outcome.
SHORTFALL_SMOOTH = np.array([[0.2, 0.02, 0.005, 0], [2, 1.5, 1.2, 1]])
SHORTFALL_RUGGED = np.array([[0.7, 0.04, 0.01, 0], [3.3, 2, 1.5, 1]])  # with a covariate
SHORTFALL_HARD = np.array([[0.9, 0.14, 0.05, 0], [3.3, 2.5, 2, 1]])  # and a fragile null
SHORTFALL_SPIKY = np.array([[0.8, 0.12, 0.04, 0], [3.3, 3.3, 3.3, 1]])  # with class residuals
CHANCES_WITH_SEVERAL_COVARIATES = [0.9, 0.25, 0.1, 0]
STAGE_COST = np.array([1, 2.5, 8, np.inf])
DOUBT = 0.1  # the chance left that more search would overturn a rejection
BIAS = 0.2  # the share of the larger ratios that may stay hidden
LEAST_EXCEEDANCES = 5


@dataclass(frozen=True)
class Blrt:
    p: float
    draws: int
    failed: int = 0


def bootstrap_test(
    bootstrap: Bootstrap,
    most_draws: int,
    alpha: float,
    verdict_only: bool,
    progress: Callable[[float], None] = lambda share: None,
) -> Blrt:
    """With `verdict_only`, p is good only for comparing with alpha. `progress` receives shares that add up to 1."""
    problem, observed = bootstrap.problem, bootstrap.lr
    fatal = max(int(alpha * (most_draws + 1) + 1e-9), 1)  # this many larger ratios make p > alpha
    limit = fatal if verdict_only else max(fatal, LEAST_EXCEEDANCES)
    wave = (1 if problem.is_small or verdict_only else 4) + most_draws // 200
    falls_short, shortfall = _shortfall(bootstrap)
    draws: list[Draw] = []
    reported = 0.0
    while True:
        ratios = np.array([draw.lr for draw in draws])
        larger = np.flatnonzero(ratios >= observed)
        n_used = int(larger[limit - 1]) + 1 if len(larger) >= limit else len(draws)
        if len(larger) < limit and len(draws) < most_draws:
            # So far above 20 draws, the observed ratio is out of reach of one in twenty.
            if verdict_only and alpha >= 0.05 and len(draws) >= 20 and observed > 2 * ratios.max() + 6 * shortfall[0]:
                return Blrt(1 / (most_draws + 1), len(draws))
            count = min(max(limit - len(larger), 2 * wave), most_draws - len(draws))
            draws += problem.workers.map_on_own_cores(bootstrap.glance, range(len(draws) + 1, len(draws) + count + 1))
            share = count / most_draws / 2
        else:
            stages = np.array([draw.stage for draw in draws[:n_used]])
            gaps = observed - ratios[:n_used]
            risks = np.where(gaps > 0, falls_short[stages] * np.exp(-np.abs(gaps) / shortfall[stages]), 0)
            found, hidden = min(len(larger), limit), risks.sum()
            verdict_open = found < fatal and _poisson_tail(hidden, fatal - found) > DOUBT
            if not verdict_open and (verdict_only or hidden <= BIAS * (found + 1)):
                break
            chosen = np.argsort(-(risks / STAGE_COST[stages] * (1 + most_draws // 200)).round(6), kind="stable")[:wave]
            # Searches differ greatly in length, so the last one must be free to spread over the idle cores.
            problem.workers.map(bootstrap.search_further, [draws[each] for each in chosen if risks[each] > 0])
            share = (1 - reported) / 30
        progress(share)
        reported += share
    progress(1 - reported)
    p = limit / n_used if len(larger) >= limit and n_used < most_draws else (found + 1) / (most_draws + 1)
    return Blrt(p, n_used, sum(not len(draw.null) for draw in draws[:n_used]))


def _shortfall(bootstrap: Bootstrap) -> Floats:
    n_covariates = bootstrap.null_layout.n_covariates
    if n_covariates > 1:
        return np.array([CHANCES_WITH_SEVERAL_COVARIATES, np.full(4, 1.5 + 1.5 * n_covariates**0.7)])
    if "residuals" in bootstrap.problem.spec.vary:
        return SHORTFALL_SPIKY
    if not n_covariates:
        return SHORTFALL_SMOOTH
    return SHORTFALL_HARD if bootstrap.null_is_fragile else SHORTFALL_RUGGED


def _poisson_tail(mean: float, count: int) -> float:
    if count > 100:
        return float(mean > count - 2 * count**0.5)
    return 1 - exp(-mean) * sum(mean**k / factorial(k) for k in range(count))
