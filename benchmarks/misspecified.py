"""Populations whose classes are clear or absent, and in which the normal linear model is wrong."""

import numpy as np

from gmmenum.model.observations import Observations

SHARES = {1: [(1.0,)], 2: [(0.5, 0.5), (0.7, 0.3), (0.85, 0.15)], 3: [(1 / 3, 1 / 3, 1 / 3), (0.55, 0.3, 0.15)]}
SHAPES = (
    "skewed intercept",
    "skewed slope",
    "heavy-tailed intercept",
    "heavy-tailed slope",
    "heavy tails",
    "log scale",
    "floor",
    "ceiling",
    "Likert sum",
    "five grades",
    "bend",
    "autocorrelation",
    "unequal residuals",
    "unequal covariances",
    "outlying people",
    "outlying values",
)
# These played no part in choosing the rule.
UNSEEN_SHAPES = ("skewed residuals", "noise that grows with the level", "counts", "log scale and bend")


def skewed(rng, size):
    """With mean 0, variance 1, and a skew from 0.8 to 2."""
    shape = rng.choice([1, 2, 3, 6])
    if rng.random() < 0.7:
        return (rng.gamma(shape, size=size) - shape) / np.sqrt(shape)
    spread = 0.55 / shape**0.4
    return (rng.lognormal(-(spread**2) / 2, spread, size) - 1) / np.sqrt(np.expm1(spread**2))


def heavy(rng, size):
    df = rng.choice([4, 5, 8])
    return rng.standard_t(df, size) * np.sqrt((df - 2) / df)


def draw(rng, shape, n_classes, n, gaps):
    """Neighbouring classes lie 4 to 6 apart on the growth factors, which explain 65% to 85% of the first wave."""
    n_waves = int(rng.choice([4, 5, 5, 6]))
    times, slope_sd, noise = np.arange(float(n_waves)), rng.uniform(0.15, 0.3), rng.uniform(0.42, 0.73)
    classes = rng.choice(n_classes, n, p=rng.permutation(SHARES[n_classes][rng.integers(len(SHARES[n_classes]))]))
    angles = rng.uniform(-0.3, 1.2) + np.r_[0, rng.uniform(-1, 1)][: n_classes - 1]
    steps = rng.uniform(4, 6) * np.column_stack([np.cos(angles), np.sin(angles)])
    centres = np.vstack([[0, 0], np.cumsum(steps, axis=0)])

    factors, residuals = rng.normal(size=(n, 2)), rng.normal(size=(n, n_waves))
    if shape.endswith(("intercept", "slope")):
        factors[:, int(shape.endswith("slope"))] = (skewed if shape.startswith("skewed") else heavy)(rng, n)
    if shape == "heavy tails":
        df = rng.choice([5, 10])
        scales = np.sqrt((df - 2) / rng.chisquare(df, (n, 1)))
        factors, residuals = factors * scales, residuals * scales
    if shape == "skewed residuals":
        residuals = skewed(rng, residuals.shape)
    if shape == "autocorrelation":
        rho = rng.uniform(0.3, 0.7)
        residuals = residuals @ np.linalg.cholesky(rho ** np.abs(times[:, None] - times)).T
    spreads = rng.permutation([0.65, 1.4, 1.0][: max(n_classes, 2)])[classes, None]
    residuals *= spreads if shape == "unequal residuals" else 1
    factors *= spreads if shape == "unequal covariances" else 1
    factors += centres[classes]
    correlation = rng.uniform(-0.3, 0.4)
    slopes = 0.3 + slope_sd * (correlation * factors[:, 0] + np.sqrt(1 - correlation**2) * factors[:, 1])
    curves = factors[:, :1] + slopes[:, None] * times
    if shape.endswith("bend") and rng.random() < 0.5:
        curves = factors[:, :1] + (slopes[:, None] + 0.5) * times[-1] * np.log1p(2 * times) / np.log1p(2 * times[-1])
    elif shape.endswith("bend"):
        curves += (rng.uniform(-0.2, 0.2, n_classes)[classes, None] - 0.15) * times * (times - times[-1])
    if shape == "noise that grows with the level":
        residuals *= np.exp(0.3 * (curves - curves.mean()) / curves.std())
    outcomes = measure(rng, shape, curves, noise * residuals)
    if gaps:
        last = np.minimum(rng.geometric(0.08, (n, 1)), n_waves)
        outcomes[(times >= last) | ((rng.random(outcomes.shape) < 0.08) & (times > 0))] = np.nan
    return Observations.from_wide(outcomes, times, np.empty((n, 0)))


def measure(rng, shape, curves, residuals):
    outcomes = curves + residuals
    standard = (outcomes - outcomes.mean()) / outcomes.std()
    if shape.startswith("log scale"):
        return np.exp(2 + rng.uniform(0.3, 0.7) * standard) - rng.choice([0, 0, 5])
    if shape in ("floor", "ceiling"):
        share = rng.uniform(0.08, 0.25)
        return (
            outcomes.clip(np.quantile(outcomes, share))
            if shape == "floor"
            else outcomes.clip(None, np.quantile(outcomes, 1 - share))
        )
    if shape == "Likert sum":
        items = standard[:, :, None] + 0.45 * rng.normal(size=(*outcomes.shape, rng.integers(5, 11)))
        return np.digitize(items, np.array([-1.2, -0.4, 0.4, 1.2]) + rng.uniform(-0.6, 0.9)).sum(axis=2).astype(float)
    if shape == "five grades":
        return np.digitize(standard, np.array([-1.2, -0.4, 0.4, 1.2]) + rng.uniform(-0.3, 0.3)).astype(float)
    if shape == "counts":
        return rng.poisson(np.exp(1 + 0.9 * (curves - curves.mean()) / curves.std())).astype(float)
    if shape == "outlying people":
        count = rng.integers(1, 5) if rng.random() < 0.5 else len(outcomes) // 100
        outcomes[:count] += rng.normal(size=(count, 1)) * 8 + rng.normal(size=(count, outcomes.shape[1])) * 3
    if shape == "outlying values":
        outcomes += (rng.random(outcomes.shape) < 0.005) * rng.normal(size=outcomes.shape) * 6
    return outcomes
