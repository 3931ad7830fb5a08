"""Drawing outcomes from a model."""

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.parameters import Floats, Parameters, matrix_root, trajectories


class Sampler:
    """Draws outcomes again and again for fixed people. `loadings` is (T, q) or (N, T, q)."""

    def __init__(self, population: Parameters, loadings: Floats, covariates: Floats) -> None:
        classes = range(population.n_classes)
        self._loadings = loadings
        self._people = np.arange(len(covariates))
        self._thresholds = np.cumsum(population.priors(covariates).T, axis=0)[:-1]
        self._means = np.concatenate([population.means(k, loadings, covariates) for k in classes])
        self._roots = np.swapaxes(matrix_root(population.growth_covariance), 1, 2).copy()
        self._deviations = np.sqrt(population.residual_variances)

    def draw(self, rng: np.random.Generator) -> tuple[Floats, NDArray[np.intp]]:
        """Complete outcomes (N, T), and each person's class."""
        n_people = len(self._people)
        classes = (rng.random(n_people) > self._thresholds).sum(axis=0)
        normals = rng.standard_normal((n_people, self._roots.shape[1]))
        factors = np.concatenate(normals @ self._roots)
        own = classes * n_people + self._people
        outcomes = rng.standard_normal((n_people, self._means.shape[1]))
        outcomes *= self._deviations.take(classes, axis=0)
        outcomes += self._means.take(own, axis=0)
        outcomes += trajectories(factors.take(own, axis=0), self._loadings)
        return outcomes, classes
