"""Binary and ordinal outcomes, by cumulative logits. Their probabilities are in core/ordinal.pxi."""

from dataclasses import dataclass

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.block import Block
from gmmenum.model.families.base import Family, Values, normal_points
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

MOST_GRADES = 20


@dataclass(frozen=True)
class Ordinal(Family):
    grades: tuple[float, ...]
    has_residuals = False
    is_integrated = True
    link = "the logit scale"

    @property
    def features(self) -> frozenset[str]:
        return frozenset(["ordinal"])

    def describe(self) -> str:
        return (
            "binary, with a logit link"
            if len(self.grades) == 2
            else f"ordinal, with {len(self.grades)} grades and cumulative logits"
        )

    def blocks(self, factors: tuple[str, ...], n_random: int) -> list[Block]:
        free: dict[tuple[int, ...], str] = {
            (c,): f"threshold above {self.grades[c]:g}" for c in range(1, len(self.grades) - 1)
        }
        return [Block("thresholds", (len(self.grades) - 1,), free)]

    def check(self, values: Floats) -> None:
        if len(self.grades) > MOST_GRADES:
            raise InputError(
                f"The outcome has {len(self.grades):,} different values, and --distribution ordinal takes at most "
                f"{MOST_GRADES} grades. Group them, or treat it as continuous, with any --floor or --ceiling."
            )
        if len(strange := values[~np.isin(values, self.grades)]):
            grades = ", ".join(f"{grade:g}" for grade in self.grades)
            raise InputError(f"The outcome {strange[0]:g} is not among the fitted grades, {grades}.")

    def encode(self, values: Floats, sign: float) -> tuple[Floats, Floats | None]:
        return np.searchsorted(self.grades, values).astype(float), np.zeros(len(values))

    def _cut_points(self, values: Floats) -> tuple[Floats, Floats]:
        """The logits of the cumulative shares at the grades' upper ends, and at their middles."""
        counts = np.bincount(np.searchsorted(self.grades, values), minlength=len(self.grades)) + 0.5
        ends, middles = (np.cumsum(counts) / counts.sum())[:-1], (np.cumsum(counts) - counts / 2) / counts.sum()
        return np.log(ends / (1 - ends)), np.log(middles / (1 - middles))

    def linearise(self, values: Floats) -> tuple[Floats, float]:
        ends, middles = self._cut_points(values)
        return 1.5 * (middles[np.searchsorted(self.grades, values)] - ends[0]), np.pi**2 / 3

    def noise(self, values: Values, predictor: Floats) -> Floats | float:
        return np.pi**2 / 3

    def starts(self, values: Floats, n_random: int, count: int) -> Floats:
        return np.tile(np.log(1.5 * np.diff(self._cut_points(values)[0])), (count, 1))

    def from_raw(self, raw: Floats, to_factors: Floats) -> dict[str, Floats]:
        gaps = np.concatenate([np.zeros((*raw.shape[:-1], 1)), np.exp(np.minimum(raw, 4))], axis=-1)
        return {"thresholds": np.cumsum(gaps, axis=-1)}

    def to_raw(self, values: Values, n_classes: int, n_random: int) -> Floats:
        return np.log(np.maximum(np.diff(values["thresholds"]), 1e-30))

    def draw_outcomes(self, values: Values, latent: Floats, classes: Indices, rng: np.random.Generator) -> Floats:
        return np.take(self.grades, np.searchsorted(values["thresholds"][0], latent + rng.logistic(size=len(latent))))

    def expected(self, values: Values, mean: Floats, variance: Floats) -> Floats:
        points, weights = normal_points(mean, variance)
        above = (1 + np.tanh((points[..., None] - values["thresholds"][..., None, None, :]) / 2)) / 2
        return self.grades[0] + above @ np.diff(self.grades) @ weights
