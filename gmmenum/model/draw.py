"""Drawing outcomes from a model."""

import numpy as np

from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats, Parameters, matrix_root
from gmmenum.model.predict import linear_predictor, visit_loadings
from gmmenum.model.spec import Spec


class Sampler:
    """Draws outcomes again and again for fixed visits, whose covariates are counted from the model's zero.

    `sign` multiplies the normal noise, so that reversing an outcome's scale can reverse its draws too.
    """

    def __init__(self, spec: Spec, population: Parameters, origin: float, data: Observations, sign: float = 1) -> None:
        self._spec, self._further, self._data = spec, population.further, data
        loadings = visit_loadings(spec, population, origin, data)
        self._loadings = loadings.T.copy()
        self._thresholds = np.cumsum(population.priors(data.covariates).T, axis=0)[:-1]
        self._means = linear_predictor(population, loadings, data)
        self._roots = sign * np.swapaxes(matrix_root(population.growth_covariance), 1, 2)
        self._sds = sign * np.sqrt(population.residual_variances)

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Indices]:
        """The outcomes (M,), after any fixed transform; and each person's class."""
        data, family, n_people = self._data, self._spec.family, len(self._data)
        classes = (rng.random(n_people) > self._thresholds).sum(axis=0)
        normals = np.concatenate(rng.standard_normal((n_people, self._roots.shape[1])) @ self._roots)
        factors, scales = family.draw_factors(
            self._further, normals.take(classes * n_people + np.arange(n_people), axis=0), rng
        )
        own = classes.repeat(data.n_visits)
        latent = self._means.take(own * len(own) + np.arange(len(own)))
        for loading, factor in zip(self._loadings, factors.T, strict=True):
            latent += loading * factor.repeat(data.n_visits)
        if family.has_residuals:
            residuals = self._correlate(rng.standard_normal(len(own))) * self._sds.take(own * data.n_waves + data.waves)
            latent += residuals if scales is None else residuals * scales.repeat(data.n_visits)
        if "bend" in self._further:
            latent = self._spec.outcome_transform.undo_bend(latent, self._further["bend"][0])
        return family.draw_outcomes(self._further, latent, own, rng), classes

    def _correlate(self, noise: Floats) -> Floats:
        data = self._data
        for rank in range(1, data.n_visits.max() if self._spec.autocorrelated else 0):
            visits = data.firsts[data.n_visits > rank] + rank
            lags = (data.visit_times[visits] - data.visit_times[visits - 1]) / self._spec.constants.lag
            correlations = self._further["autocorrelation"][0] ** (
                lags.round() if self._spec.constants.whole_lags else lags
            )
            noise[visits] = correlations * noise[visits - 1] + np.sqrt(1 - correlations**2) * noise[visits]
        return noise
