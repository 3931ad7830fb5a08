"""Poisson and negative binomial counts, with or without structural zeros. See also core/counts.pxi."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf, lgamma

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.block import Block
from gmmenum.model.families.base import Boundary, Family, Values
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

LEAST_DISPERSION = 1e-6
LARGEST_COUNT = 10**6
NEGLIGIBLE = 1e-4  # as a dispersion, or a chance of a structural zero


@dataclass(frozen=True)
class Counts(Family):
    has_dispersion: bool  # the variance is mean + dispersion * mean²
    has_zeros: bool
    has_residuals = False
    is_integrated = True
    link = "the log scale"

    @property
    def features(self) -> frozenset[str]:
        return frozenset(["counts"] + ["dispersion"] * self.has_dispersion + ["zeros"] * self.has_zeros)

    def describe(self) -> str:
        kind = "zero-inflated " * self.has_zeros + ("negative binomial" if self.has_dispersion else "Poisson")
        return f"a {kind} count, with a log link"

    def blocks(self, factors: tuple[str, ...], n_random: int) -> list[Block]:
        dispersion = Block.scalar("dispersion", "dispersion", (0, inf))
        zeros = Block.scalar("zero_inflation", "chance of a structural zero", (0, 1), own=True)
        return [dispersion] * self.has_dispersion + [zeros] * self.has_zeros

    def check(self, values: Floats) -> None:
        if len(wrong := values[(values < 0) | (values != values.round()) | (values > LARGEST_COUNT)]):
            raise InputError(
                f"The outcome has the value {wrong[0]:g}, and a count is a whole number from 0 to {LARGEST_COUNT:,}. "
                "Correct it, declare it with --missing, or choose a continuous --distribution."
            )

    def encode(self, values: Floats, sign: float) -> tuple[Floats, Floats | None]:
        distinct, which = np.unique(values, return_inverse=True)
        return values, np.array([lgamma(count + 1) for count in distinct.tolist()])[which]

    def linearise(self, values: Floats) -> tuple[Floats, float]:
        logs = np.log(values + min(values.mean(), 1) / 2)
        return logs - np.log(np.exp(logs).mean() / values.mean()), float(1 / values.mean())

    def noise(self, values: Values, predictor: Floats) -> Floats | float:
        return np.log1p(np.exp(-predictor.clip(-30, 30)) + (values["dispersion"][0] if self.has_dispersion else 0))

    def starts(self, values: Floats, n_random: int, count: int) -> Floats:
        return np.tile([0.6] * self.has_dispersion + [0.5] * self.has_zeros, (count, 1))

    def from_raw(self, raw: Floats, to_factors: Floats) -> dict[str, Floats]:
        values = {"dispersion": raw[..., 0] ** 2 + LEAST_DISPERSION} if self.has_dispersion else {}
        return values | ({"zero_inflation": raw[..., -1] ** 2 / (1 + raw[..., -1] ** 2)} if self.has_zeros else {})

    def to_raw(self, values: Values, n_classes: int, n_random: int) -> Floats:
        squares = [np.maximum(values["dispersion"] - LEAST_DISPERSION, 0)] if self.has_dispersion else []
        squares += [values["zero_inflation"] / (1 - values["zero_inflation"])] if self.has_zeros else []
        return np.sqrt(np.reshape(squares, (len(squares), n_classes)).T)

    def boundaries(self, values: Values) -> Iterator[Boundary]:
        if self.has_dispersion and values["dispersion"][0] < NEGLIGIBLE:
            yield Boundary("dispersion", "the counts are no more dispersed than Poisson", "--distribution poisson")
        if self.has_zeros and len(none := np.flatnonzero(values["zero_inflation"] < NEGLIGIBLE)):
            where = f" in class {', '.join(str(k + 1) for k in none)}" * (len(none) < len(values["zero_inflation"]))
            yield Boundary("", f"there are no structural zeros{where}", "" if where else "leaving out --zero-inflated")

    def draw_outcomes(self, values: Values, latent: Floats, classes: Indices, rng: np.random.Generator) -> Floats:
        means = np.exp(np.minimum(latent, np.log(LARGEST_COUNT)))
        if self.has_dispersion:
            means *= rng.gamma(1 / values["dispersion"][0], values["dispersion"][0], len(means))
        counts = np.minimum(rng.poisson(means), LARGEST_COUNT).astype(float)
        return counts * (rng.random(len(counts)) >= values["zero_inflation"][classes]) if self.has_zeros else counts

    def expected(self, values: Values, mean: Floats, variance: Floats) -> Floats:
        means = np.exp(np.minimum(mean + variance / 2, 60))
        return means * (1 - values["zero_inflation"][..., None]) if self.has_zeros else means
