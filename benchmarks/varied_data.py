"""Data sets of many shapes, each decided by its seed."""

from dataclasses import replace

import numpy as np

from gmmenum.model.draw import Sampler
from gmmenum.model.growth import POLYNOMIALS
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Parameters
from gmmenum.model.spec import Spec
from gmmenum.model.suit import suit


def draw(rng, n, n_waves, n_classes, n_covariates=1, separation=3.0, noise=1.0, missing=0.0, n_factors=2):
    """GP-GMM data in which neighbouring classes lie `separation` apart. Every second covariate is binary."""
    times = np.arange(n_waves, dtype=float)
    deviations = (1.0, *(0.8 / times[-1] ** power for power in range(1, n_factors)))
    correlation = np.eye(n_factors)
    correlation[0, 1] = correlation[1, 0] = rng.uniform(-0.5, 0.6)
    root = np.linalg.cholesky(correlation * np.outer(deviations, deviations))
    heading = rng.normal(size=n_factors)
    steps = heading / np.linalg.norm(heading) + 0.5 * rng.normal(size=(n_classes, n_factors))
    steps *= separation / np.linalg.norm(steps, axis=1, keepdims=True)
    covariates = rng.normal(size=(n, n_covariates))
    covariates[:, 1::2] = covariates[:, 1::2] > 0.3
    population = Parameters(
        growth_means=10 + np.cumsum(steps, axis=0) @ root.T,
        growth_covariance=np.tile(root @ root.T, (n_classes, 1, 1)),
        residual_variances=np.tile(noise * rng.uniform(0.7, 1.4, n_waves), (n_classes, 1)),
        class_logits=np.log(rng.dirichlet(np.full(n_classes, 4.0))),
        class_effects=0.6 * rng.normal(size=(n_classes, n_covariates)),
        growth_effects=np.tile(0.3 * root @ rng.normal(size=(n_factors, n_covariates)), (n_classes, 1, 1)),
    )
    gone = rng.random((n, n_waves)) < missing
    gone[gone.all(axis=1), 0] = False
    visits = Observations.from_wide(np.where(gone, np.nan, 0), times, covariates)
    spec = Spec("gp", growth=next(name for name, size in POLYNOMIALS.items() if size == n_factors))
    return replace(visits, values=Sampler(spec, population, 0, visits).draw(rng)[0])


def varied(seed):
    """A data set, the model to fit, and the true class count."""
    rng = np.random.default_rng(seed)
    n_classes = int(rng.choice([1, 2, 2, 3]))
    n_waves = int(rng.integers(4, 9))
    growth = str(rng.choice(["linear", "quadratic"], p=[0.85, 0.15])) if n_waves > 4 else "linear"
    vary = [("means",), ("intercept",), ("means", "covariance"), ("means", "residuals")][
        rng.choice(4, p=[0.7, 0.1, 0.15, 0.05])
    ]
    spec = Spec(growth=growth, random=str(rng.choice(["all", "intercept"], p=[0.9, 0.1])), vary=vary)
    data = draw(
        rng,
        n=int(rng.choice([200, 400, 700, 1000, 2000])),
        n_waves=n_waves,
        n_classes=n_classes,
        n_covariates=int(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])),
        separation=rng.uniform(1.3, 5),
        noise=rng.choice([0.3, 1.0, 4.0]),
        missing=rng.choice([0, 0, 0.1, 0.2]),
        n_factors=spec.n_factors,
    )
    return data, suit(spec, data), n_classes
