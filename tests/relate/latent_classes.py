"""Three latent classes with exact posteriors, and variables whose true relations to them are known."""

import numpy as np
import pandas as pd
from scipy.special import softmax

import gmmenum

COLUMNS = ["p1", "p2", "p3"]
SHARES, MEANS, EVENTS = np.array([0.45, 0.3, 0.25]), np.array([10.0, 11.0, 12.5]), np.array([0.2, 0.4, 0.7])


def posteriors(y, centres):
    return softmax(np.log(SHARES) - (y[:, None] - centres) ** 2 / 2, axis=1)


def people(n=600, seed=0, gap=3.0):
    """x is normal with a common variance in each class, so its log odds against class 3 are 0.8 and 0.4."""
    rng = np.random.default_rng(seed)
    true = rng.choice(3, n, p=SHARES)
    y = gap * true + rng.normal(size=n)
    return pd.DataFrame(posteriors(y, gap * np.arange(3)), columns=COLUMNS).assign(
        y=y,
        true=true,
        x=0.4 * (2 - true) + rng.normal(size=n),
        site=np.array(["a", "b", "c"])[rng.binomial(2, 0.35 + 0.1 * true)],
        score=MEANS[true] + (1 + 0.25 * true) * rng.normal(size=n),
        event=(rng.random(n) < EVENTS[true]).astype(int),
        w=rng.integers(1, 4, n),
        school=rng.integers(0, 60, n),
    )


def certain(frame):
    return frame.assign(**{name: (frame["true"] == k).astype(float) for k, name in enumerate(COLUMNS)})


def findings(frame, **options):
    return gmmenum.relate(frame, posteriors="p1..p3", **options).findings


def codes(found):
    return {each.code for each in found.warnings}


def figures(found):
    """Every estimate, and every standard error."""
    parts = [(found.predictors.coefficients, found.predictors.standard_errors)] if found.predictors else []
    parts += [(each.means, each.standard_errors) for each in found.distals]
    return [np.concatenate([np.ravel(each) for each in side]) for side in zip(*parts, strict=True)]
