"""How well each class's members stay together when people are resampled (Hennig 2007)."""

from collections.abc import Callable
from math import isfinite

import numpy as np

from gmmenum.checking.candidate import Candidate
from gmmenum.enumeration.sequence import NUMERICAL_FAULTS
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats

N_RESAMPLES = 30


def stability(
    candidate: Candidate, count: int, settings: Settings, workers: Workers, progress: Callable[[], None]
) -> list[float]:
    """Each class's mean Jaccard similarity to the class most like it, when a bootstrap sample is searched afresh."""
    data, classes = candidate.data, candidate.posteriors(count).argmax(axis=1)
    order = candidate.problem.standard.order

    def resampled(index: int) -> Floats:
        people = _resample(data, order, np.random.default_rng([settings.seed, count, index]))
        again = Candidate.attempt(data.take(people), candidate.spec, (), settings, workers)
        try:
            if again:
                again.screen(count, count)
            found = again.posteriors(count).argmax(axis=1) if again and isfinite(again.bic(count)) else 0 * people
        except NUMERICAL_FAULTS:
            found = 0 * people
        progress()
        distinct = np.unique(people, return_index=True)[1]
        return jaccard(classes[people[distinct]], found[distinct], count)

    return np.mean(workers.map_on_own_cores(resampled, range(N_RESAMPLES)), axis=0).tolist()


def jaccard(classes: Indices, others: Indices, count: int) -> Floats:
    both = np.bincount(classes * count + others, minlength=count**2).reshape(count, count)
    return (both / np.maximum(both.sum(axis=0) + both.sum(axis=1)[:, None] - both, 1)).max(axis=1)


def _resample(data: Observations, order: Indices, rng: np.random.Generator) -> Indices:
    """Whole clusters, where there are any."""
    if data.clusters is None:
        return rng.choice(order, len(order))
    copies = rng.multinomial(data.clusters.max() + 1, np.full(data.clusters.max() + 1, 1 / (data.clusters.max() + 1)))
    return order.repeat(copies[data.clusters[order]])
