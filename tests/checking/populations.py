"""Data whose count is known, and in which the normal linear model is wrong."""

import numpy as np
import pandas as pd
from support import WAVES

SHAPES = ("normal", "heavy tails", "skewed", "log scale", "floor", "grades", "bend", "unequal spread")


def misspecified(shape, n_classes, n=600, seed=0):
    rng, times = np.random.default_rng([seed, SHAPES.index(shape), n_classes]), np.arange(5)
    group = rng.integers(n_classes, size=(n, 1))
    level = rng.exponential(size=(n, 1)) if shape == "skewed" else rng.normal(size=(n, 1))
    noise = 0.6 * rng.normal(size=(n, 5)) * (1 + group * (shape == "unequal spread"))
    own = level + 0.25 * rng.normal(size=(n, 1)) * times + noise
    own *= np.sqrt(5 / rng.chisquare(5, (n, 1))) if shape == "heavy tails" else 1
    y = own + group * (5 + 0.4 * times) + (3 * np.sqrt(times) if shape == "bend" else 0.3 * times)
    z = (y - y.mean()) / y.std()
    measured = {"log scale": np.exp(0.6 * z), "floor": z.clip(-0.8), "grades": np.digitize(z, [-1.1, -0.4, 0.4, 1.1])}
    frame = pd.DataFrame(measured.get(shape, y).round(3), columns=WAVES)
    return frame.assign(id=np.arange(101, 101 + n), x=group[:, 0] + rng.normal(size=n), truth=group[:, 0])
