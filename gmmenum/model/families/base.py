"""What every outcome family provides. The defaults are those of a normal outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from gmmenum.model.block import Block
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

Values = Mapping[str, Floats]  # the family's blocks, by name


@dataclass(frozen=True)
class Boundary:
    block: str
    note: str
    remedy: str = ""  # the option that would remove it


class Family:
    """Outcomes here are those after any fixed transform. `raw` is a class's family part as the core holds it."""

    has_residuals = True  # if not, the linear predictor has a fixed scale
    is_integrated = False  # by quadrature
    link = ""  # the scale of the growth factors, where it is not the outcome's

    @property
    def features(self) -> frozenset[str]:
        """What the core must switch on."""
        raise NotImplementedError

    @property
    def variance_note(self) -> str:
        """Added to the labels of variances that are not the whole variance."""
        return ""

    def describe(self) -> str:
        """Completes "Within class, the outcome is ..."."""
        raise NotImplementedError

    def blocks(self, factors: tuple[str, ...], n_random: int) -> list[Block]:
        return []

    def check(self, values: Floats) -> None:
        """Refuse outcomes that the family cannot have."""

    def encode(self, values: Floats, sign: float) -> tuple[Floats, Floats | None]:
        """The outcomes and their auxiliary values for the core, which sees a continuous one multiplied by `sign`."""
        return values, None

    def is_exact(self, values: Floats) -> Floats:
        """1 where an outcome has a density, which changes with its units; 0 where it has a probability."""
        return np.full(len(values), float(self.has_residuals))

    def linearise(self, values: Floats) -> tuple[Floats, float]:
        """The outcomes roughly on the scale of the linear predictor; and the noise variance that the family implies."""
        return values, 0.0

    def noise(self, values: Values, predictor: Floats) -> Floats | float:
        """The variance that the family itself adds about this linear predictor, on that scale."""
        return 0.0

    def starts(self, values: Floats, n_random: int, count: int) -> Floats:
        """(count, len(raw)), for one class."""
        return np.empty((count, 0))

    def from_raw(self, raw: Floats, to_factors: Floats) -> dict[str, Floats]:
        """`to_factors`, (..., q, n_random), takes the core's random factors to the user's."""
        return {}

    def to_raw(self, values: Values, n_classes: int, n_random: int) -> Floats:
        return np.empty((n_classes, 0))

    def boundaries(self, values: Values) -> Iterator[Boundary]:
        return iter(())

    def draw_factors(self, values: Values, normals: Floats, rng: np.random.Generator) -> tuple[Floats, Floats | None]:
        """People's departures from their class's growth means, from normal ones (N, q); and any scale of residuals."""
        return normals, None

    def draw_outcomes(self, values: Values, latent: Floats, classes: Indices, rng: np.random.Generator) -> Floats:
        """`latent` is the linear predictor plus any residual, and `classes` has an entry for each."""
        return latent

    def expected(self, values: Values, mean: Floats, variance: Floats) -> Floats:
        """The mean outcome, (..., K, T), given the latent one's mean and variance."""
        return mean


def normal_points(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Gauss-Hermite points along a new last axis, and their weights."""
    nodes, weights = hermegauss(60)
    return mean[..., None] + np.sqrt(np.maximum(variance, 0))[..., None] * nodes, weights / weights.sum()
