"""How a design's people come to be observed: at their own times, at unequal rates, and in clusters."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from gmmenum.model.cohort import Cohort
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.population import Population

N_CANDIDATES = 20
RANK_SHARE = 0.884  # of a normal variable's variance, explained by its rank among that many
MOST_CLUSTERED = 200_000  # people, whose candidates must fit in memory


@dataclass(frozen=True)
class StaggeredCohort(Cohort):
    """A whole schedule moves by up to `entry_spread` either way, and each visit by up to `time_jitter`."""

    entry_spread: float = 0.0
    time_jitter: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> Observations:
        data = super().draw(n, rng)
        shifts = self.entry_spread * rng.uniform(-1, 1, n)[data.person]
        shifts += self.time_jitter * rng.uniform(-1, 1, len(shifts))
        return replace(data, visit_times=data.visit_times + shifts, waves=np.zeros_like(data.waves), wave_times=None)


@dataclass(frozen=True)
class SurveyedPopulation(Population):
    oversampling: tuple[float, ...] = ()  # multiplies each class's odds in the sample
    weight_spread: float = 0.0  # the SD of the logs of weights that are unrelated to anything
    cluster_correlation: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Observations, Indices]:
        logits = self.parameters.class_logits + np.log(self.oversampling or 1)
        sampled = Population(replace(self.parameters, class_logits=logits), self.cohort, self.spec, self.time_origin)
        data, classes = self._in_clusters(sampled, n, rng) if self.cluster_correlation else sampled.draw(n, rng)
        if not (self.oversampling or self.weight_spread):
            return data, classes
        covariates = self.cohort.centred(data).covariates
        weights = (self.parameters.priors(covariates) / sampled.parameters.priors(covariates))[np.arange(n), classes]
        return replace(data, weights=weights * rng.lognormal(0, self.weight_spread, n)), classes

    def _in_clusters(self, sampled: Population, n: int, rng: np.random.Generator) -> tuple[Observations, Indices]:
        """Each person is one of their own candidates, chosen by rank of mean outcome, and a cluster's ranks correlate.

        A rank is uniform, so each person alone still follows the model exactly, whatever its family.
        """
        units, correlation = self.cohort.draw(n, rng), self.cluster_correlation / RANK_SHARE
        assert units.clusters is not None
        scores = np.sqrt(correlation) * rng.standard_normal(n)[units.clusters]
        scores += np.sqrt(1 - correlation) * rng.standard_normal(n)
        ranks = np.searchsorted([NormalDist().inv_cdf(at / N_CANDIDATES) for at in range(1, N_CANDIDATES)], scores)
        pool, classes = sampled.draw(n * N_CANDIDATES, rng)
        levels = (np.bincount(pool.person, pool.values) / pool.n_visits).reshape(n, N_CANDIDATES)
        chosen = N_CANDIDATES * np.arange(n) + levels.argsort(axis=1, kind="stable")[np.arange(n), ranks]
        return replace(pool.take(chosen), clusters=units.clusters, strata=units.strata), classes[chosen]
