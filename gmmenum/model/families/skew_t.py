"""Normal, t, skew-normal and restricted skew-t outcomes. Their density is in core/skew_t.pxi."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, inf, lgamma, pi, sqrt

import numpy as np

from gmmenum.model.block import Block
from gmmenum.model.families.base import Boundary, Family, Values
from gmmenum.model.parameters import Floats

LEAST_TAIL = 1e-5  # of 1 / (degrees of freedom - their least)
NORMAL_TAILS = 1000  # degrees of freedom


@dataclass(frozen=True)
class SkewT(Family):
    has_tails: bool
    has_skew: bool

    @property
    def features(self) -> frozenset[str]:
        return frozenset(["tails"] * self.has_tails + ["skew"] * self.has_skew)

    @property
    def least_df(self) -> int:
        """Below 2, the core's expansion of Student's distribution function would lose accuracy."""
        return 1 + self.has_skew

    @property
    def variance_note(self) -> str:
        return " (scale)" * (self.has_tails or self.has_skew)

    def describe(self) -> str:
        return "skew-" * self.has_skew + ("t distributed" if self.has_tails else "normal")

    def blocks(self, factors: tuple[str, ...], n_random: int) -> list[Block]:
        skewness = Block("skewness", (len(factors),), {(a,): f"{factors[a]} skewness" for a in range(n_random)})
        tails = Block.scalar("degrees_of_freedom", "degrees of freedom", (self.least_df, inf))
        return [skewness] * self.has_skew + [tails] * self.has_tails

    def starts(self, values: Floats, n_random: int, count: int) -> Floats:
        """No skewness is a stationary point, so the starts lean in every direction."""
        leaning = np.cos(
            np.outer(np.arange(count) + 0.3, np.arange(1, n_random + 1) // 2 + 1) * np.pi / 4
            + np.arange(n_random) * np.pi / 2
        )
        return np.hstack([0.6 * leaning[:, : n_random * self.has_skew], np.full((count, int(self.has_tails)), 0.3)])

    def from_raw(self, raw: Floats, to_factors: Floats) -> dict[str, Floats]:
        values: dict[str, Floats] = {}
        if self.has_skew:
            values["skewness"] = (to_factors @ raw[..., : to_factors.shape[-1], None])[..., 0]
        if self.has_tails:
            values["degrees_of_freedom"] = self.least_df + 1 / (raw[..., -1] ** 2 + LEAST_TAIL)
        return values

    def to_raw(self, values: Values, n_classes: int, n_random: int) -> Floats:
        parts = [values["skewness"][:, :n_random]] if self.has_skew else [np.empty((n_classes, 0))]
        if self.has_tails:
            parts.append(
                np.sqrt(np.maximum(1 / (values["degrees_of_freedom"] - self.least_df) - LEAST_TAIL, 0))[:, None]
            )
        return np.hstack(parts)

    def boundaries(self, values: Values) -> Iterator[Boundary]:
        if self.has_tails and values["degrees_of_freedom"][0] > NORMAL_TAILS:
            simpler = "skew-normal" if self.has_skew else "normal"
            yield Boundary("degrees_of_freedom", "the tails are no heavier than normal", f"--distribution {simpler}")

    def draw_factors(self, values: Values, normals: Floats, rng: np.random.Generator) -> tuple[Floats, Floats | None]:
        scales, shift = None, sqrt(2 / pi)
        if self.has_skew:
            normals = normals + np.abs(rng.standard_normal((len(normals), 1))) * values["skewness"][0]
        if self.has_tails:
            df = float(values["degrees_of_freedom"][0])
            scales, shift = (
                np.sqrt(df / rng.chisquare(df, len(normals))),
                sqrt(df / pi) * exp(lgamma((df - 1) / 2) - lgamma(df / 2)),
            )
            normals = normals * scales[:, None]
        return normals - shift * values["skewness"][0] if self.has_skew else normals, scales
