"""Independent truth: data and a likelihood written the obvious way, without the package."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp
from scipy.stats import multivariate_normal

from gmmenum.model.observations import Observations

WAVES = ["y1", "y2", "y3", "y4", "y5"]


def example_frame(n=300, seed=0, gap=4.0, missing=0.1):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    upper = rng.random(n) < 1 / (1 + np.exp(0.6 - 0.8 * x))
    intercept = 10 + gap * upper + 0.4 * x + 0.3 * (group == "b") + rng.normal(size=n)
    slope = 0.5 + 0.1 * gap * upper + 0.1 * x + 0.3 * rng.normal(size=n)
    outcomes = intercept[:, None] + slope[:, None] * np.arange(5) + 0.8 * rng.normal(size=(n, 5))
    outcomes[:, 1:][rng.random((n, 4)) < missing] = np.nan
    frame = pd.DataFrame(outcomes.round(4), columns=WAVES)
    return frame.assign(x=x.round(4), group=group, id=np.arange(1, n + 1))[["id", *WAVES, "x", "group"]]


def observations(frame, covariates=("x",), personal=False):
    outcomes, times = frame[WAVES].to_numpy(), np.arange(5.0)
    if personal:
        times = times + np.random.default_rng(1).uniform(0, 0.9, outcomes.shape)
    return Observations.from_wide(outcomes, times, frame[list(covariates)].to_numpy(float))


def to_long(frame):
    long = frame.melt(["id", "x", "group"], WAVES, "wave", "y")
    return long.assign(t=long["wave"].str[1].astype(float) - 1)


def class_terms(estimates, data, centre=0):
    """log(prior * density) for each person and class."""
    e, terms = estimates, []
    for y, t, x in zip(
        data.outcomes, np.broadcast_to(data.times, data.outcomes.shape), data.covariates - centre, strict=True
    ):
        seen = ~np.isnan(y)
        loadings = np.vander(t[seen], e.growth_means.shape[1], increasing=True)
        row = log_softmax(e.class_logits + (0 if e.class_effects is None else e.class_effects @ x))
        for k in range(len(row)):
            mean = loadings @ (e.growth_means[k] + (0 if e.growth_effects is None else e.growth_effects[k] @ x))
            mean = mean + (0 if e.wave_effects is None else e.wave_effects[k][seen] @ x)
            residual = np.broadcast_to(e.residual_variances[k], y.shape)[seen]
            row[k] += multivariate_normal.logpdf(
                y[seen], mean, loadings @ e.growth_covariance[k] @ loadings.T + np.diag(residual)
            )
        terms.append(row)
    return np.array(terms)


def loglik(estimates, data, centre=0):
    return logsumexp(class_terms(estimates, data, centre), axis=1).sum()
