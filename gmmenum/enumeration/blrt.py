"""The bootstrap likelihood ratio test: how much effort each draw gets.

A draw only has to settle whether its ratio reaches the observed one. Each gets a screening fit. Then those most likely
to hide a larger ratio are searched further, until what may still be hidden could hardly change the result.
"""

from collections.abc import Callable
from math import exp, factorial

import numpy as np

from gmmenum.enumeration.draws import Bootstrap, Draw
from gmmenum.enumeration.fits import Blrt
from gmmenum.enumeration.sequential import ruling_out, sequential_p
from gmmenum.enumeration.shortfalls import SHORTFALLS
from gmmenum.estimation.problem import SMALL, Problem

STAGE_COST = np.array([1, 2.5, 4, 14, np.inf])  # of the next stage, by its starts
DOUBT = 0.1  # the chance left that more search would overturn a rejection
BIAS = 0.2  # the share of the larger ratios that may stay hidden
LEAST_EXCEEDANCES = 5  # fewer would give too rough a p


def ruggedness(problem: Problem) -> str:
    """The row of SHORTFALLS for this kind of model."""
    if "residuals" in problem.spec.vary:
        return "class residuals"
    return ("no covariate", "one covariate", "several covariates")[min(problem.layout(1).class_basis.shape[1], 2)]


def bootstrap_test(
    bootstrap: Bootstrap,
    most_draws: int,
    alpha: float,
    verdict_only: bool,
    progress: Callable[[float], None] = lambda share: None,
) -> Blrt:
    """With `verdict_only`, p is good only for comparing with alpha. `progress` receives shares of the work."""
    problem, observed, decisive = bootstrap.problem, bootstrap.lr, ruling_out(most_draws, alpha)
    h = decisive if verdict_only else max(decisive, LEAST_EXCEEDANCES)
    if not observed:
        return Blrt(1.0, min(h, most_draws))
    at_once = (1 if problem.work < SMALL or verdict_only else 4) + most_draws // 200
    chances, means = np.array(SHORTFALLS[ruggedness(problem)])
    draws: list[Draw] = []
    while True:
        ratios = np.array([draw.lr for draw in draws])
        n_larger = int((ratios >= observed).sum())
        if (result := sequential_p((ratios >= observed).tolist(), most_draws, h)) is None:
            # So far above 20 draws, the observed ratio is out of reach of one in twenty.
            if verdict_only and alpha >= 0.05 and len(draws) >= 20 and observed > 2 * ratios.max() + 6 * means[0]:
                return Blrt(1 / (most_draws + 1), len(draws))
            count = min(max(h - n_larger, 2 * at_once), most_draws - len(draws))
            draws += problem.workers.map_on_own_cores(bootstrap.screen, range(len(draws) + 1, len(draws) + count + 1))
            progress(0.8 * count / most_draws)
            continue
        p, n_used = result
        stages, gaps = np.array([draw.stage for draw in draws[:n_used]]), observed - ratios[:n_used]
        risks = np.where(gaps > 0, chances[stages] * np.exp(-np.abs(gaps) / means[stages]), 0)
        found, hidden = min(n_larger, h), risks.sum()
        verdict_open = found < decisive and _poisson_tail(hidden, decisive - found) > DOUBT
        if not verdict_open and (verdict_only or hidden <= BIAS * (found + 1)):
            return Blrt(p, n_used, sum(not np.isfinite(draw.null_merit) for draw in draws[:n_used]))
        chosen = np.argsort(-(risks / STAGE_COST[stages]).round(8), kind="stable")[:at_once]
        problem.workers.map(bootstrap.search_further, [draws[each] for each in chosen if risks[each] > 0])


def _poisson_tail(mean: float, count: int) -> float:
    if count > 100:
        return float(mean > count - 2 * count**0.5)
    return 1 - exp(-mean) * sum(mean**k / factorial(k) for k in range(count))
