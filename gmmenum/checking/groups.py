"""How many distinct groups the components of a mixture form, after Hennig (2010).

Each component is taken as a normal distribution of people's estimated growth factors. The least distinct pair is
joined, with its mean and covariance, until all that remain are distinct.
"""

from dataclasses import dataclass
from itertools import combinations
from math import log, pi

import numpy as np

from gmmenum.enumeration.describe import SMALL_SHARE
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.model.predict import visit_loadings
from gmmenum.model.separation import average_person
from gmmenum.model.spec import Spec

LEAST_DISTANCE = 2.5  # two equal classes have two modes from 2, but at first with no dip to speak of
FOR_A_SMALL_CLASS = 1.5


@dataclass(frozen=True)
class Component:
    classes: tuple[int, ...]
    share: float
    mean: Floats
    covariance: Floats

    def distance(self, other: "Component") -> float:
        gap = self.mean - other.mean
        return float(np.sqrt(gap @ np.linalg.solve((self.covariance + other.covariance) / 2, gap)))

    def distinctness(self, other: "Component") -> float:
        """Their distance, over the least at which two normal classes of these sizes show two modes.

        A small class needs more: a long tail, cut off and called normal, looks further away than it is.
        """
        needed = max(_bimodal_distance(abs(log(self.share / other.share))), LEAST_DISTANCE)
        return self.distance(other) / needed / (FOR_A_SMALL_CLASS if min(self.share, other.share) < SMALL_SHARE else 1)

    def joined(self, other: "Component") -> "Component":
        share, gap = self.share + other.share, self.mean - other.mean
        own = self.share / share
        covariance = own * self.covariance + (1 - own) * (other.covariance + own * np.outer(gap, gap))
        return Component(tuple(sorted(self.classes + other.classes)), share, other.mean + own * gap, covariance)


def _bimodal_distance(log_odds: float) -> float:
    """2 cosh(x), where sinh(2x) - 2x = |log odds|."""
    x = np.linspace(0, 2, 400)
    return float(2 * np.cosh(np.interp(log_odds, np.sinh(2 * x) - 2 * x, x)))


def components(spec: Spec, estimates: Parameters, origin: float, shares: Floats, data: Observations) -> list[Component]:
    """For someone seen at every wave or, with personal times, as often as the average person. Largest first."""
    visits = data.take(np.arange(0, len(data), -(-len(data) // 200))) if data.personal_times else average_person(data)
    loadings, found = visit_loadings(spec, estimates, origin, visits), []
    skewness = estimates.further.get("skewness", np.zeros_like(estimates.growth_means))
    lags = np.diff(visits.visit_times, prepend=0).clip(0) / spec.constants.lag
    correlations = estimates.further.get("autocorrelation", [0.0])[0] ** (
        lags.round() if spec.constants.whole_lags else lags
    )
    correlations[visits.firsts] = 0
    for number, k in enumerate(np.argsort(-shares.round(6), kind="stable"), 1):
        noise = estimates.residual_variances[k, visits.waves] + spec.family.noise(
            estimates.further, loadings @ estimates.growth_means[k]
        )
        scaled = loadings / np.sqrt(noise)[:, None]
        scaled = (scaled - correlations[:, None] * np.roll(scaled, 1, axis=0)) / np.sqrt(1 - correlations**2)[:, None]
        spread = estimates.growth_covariance[k] + (1 - 2 / pi) * np.outer(skewness[k], skewness[k])
        found.append(
            Component(
                (number,),
                float(shares[k]),
                estimates.growth_means[k],
                spread + np.linalg.inv(scaled.T @ scaled / len(visits)),
            )
        )
    return found


def least_distinctness(parts: list[Component]) -> float:
    return min((one.distinctness(other) for one, other in combinations(parts, 2)), default=np.inf)


def distinct_groups(parts: list[Component], enough: float) -> list[Component]:
    while least_distinctness(parts) < enough:
        one, other = min(combinations(parts, 2), key=lambda pair: pair[0].distinctness(pair[1]))
        parts = [each for each in parts if each is not one and each is not other] + [one.joined(other)]
    return sorted(parts, key=lambda each: each.classes)
