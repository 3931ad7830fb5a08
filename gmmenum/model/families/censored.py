"""Normal outcomes that are censored at a floor, a ceiling or both. Their density is in core/censored.pxi."""

from dataclasses import dataclass
from math import erfc, isfinite, pi, sqrt

import numpy as np

from gmmenum.model.families.base import Family, Values
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats
from gmmenum.model.transform import Transform


@dataclass(frozen=True)
class Censored(Family):
    floor: float
    ceiling: float
    transform: Transform
    is_integrated = True
    link = "the uncensored scale"

    @property
    def features(self) -> frozenset[str]:
        return frozenset(["censored"])

    def describe(self) -> str:
        ends = [end for end in ("floor", "ceiling") if isfinite(getattr(self, end))]
        return f"normal and censored at its {' and '.join(ends)}"

    def encode(self, values: Floats, sign: float) -> tuple[Floats, Floats | None]:
        return values, 2 * sign * (1.0 * (values >= self.ceiling) - (values <= self.floor))

    def is_exact(self, values: Floats) -> Floats:
        return 1.0 * ((values > self.floor) & (values < self.ceiling))

    def draw_outcomes(self, values: Values, latent: Floats, classes: Indices, rng: np.random.Generator) -> Floats:
        return np.clip(latent, self.floor, self.ceiling)

    def expected(self, values: Values, mean: Floats, variance: Floats) -> Floats:
        sd, result = np.sqrt(variance), mean
        for limit, side in (self.floor, 1), (self.ceiling, -1):
            if isfinite(limit):
                bend = values["bend"][..., None] if "bend" in values else None
                beyond = side * (self.transform.apply_bend(np.array([limit]), bend) - mean) / sd
                chance = np.vectorize(erfc)(-beyond / sqrt(2)) / 2
                result = result + side * sd * (beyond * chance + np.exp(-(beyond**2) / 2) / sqrt(2 * pi))
        return result
