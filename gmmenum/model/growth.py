"""Growth bases, which turn times into loadings and name the growth factors."""

from dataclasses import dataclass
from math import comb

import numpy as np

from gmmenum.model.parameters import Floats
from gmmenum.wording import counted, listed

POLYNOMIALS = {"linear": 2, "quadratic": 3, "cubic": 4}
SHAPES = (*POLYNOMIALS, "piecewise", "spline", "free")
MOST_FACTORS = 8


@dataclass(frozen=True)
class Growth:
    """Every loading but the intercept's is 0 at the origin. The first factors span the same curves at any origin."""

    shape: str
    knots: tuple[float, ...] = ()
    limits: tuple[float, ...] = ()  # a spline's outer knots

    @property
    def factors(self) -> tuple[str, ...]:
        if self.shape == "piecewise":
            return ("intercept", *(f"slope {piece + 1}" for piece in range(len(self.knots) + 1)))
        if self.shape == "spline":
            return ("intercept", "slope", *(f"curve {knot + 1}" for knot in range(len(self.knots))))
        return ("intercept", "slope", "quadratic", "cubic")[: POLYNOMIALS.get(self.shape, 2)]

    def loadings(self, times: Floats, origin: float) -> Floats:
        """(len(times), q). For `free` growth they are linear, and the time scores replace their second column."""
        if not self.knots:
            return np.vander(times - origin, len(self.factors), increasing=True)
        return np.column_stack([np.ones(len(times)), self._curves(times) - self._curves(np.array([origin]))])

    def _curves(self, times: Floats) -> Floats:
        if self.shape == "piecewise":
            return np.clip(times[:, None], [-np.inf, *self.knots], [*self.knots, np.inf])
        # Truncated cubes, combined so that the curve is straight beyond the outer knots.
        knots = np.array([self.limits[0], *self.knots, self.limits[1]])
        cubes = np.maximum(times[:, None] - knots, 0) ** 3
        pieces = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
        return np.column_stack([times, (pieces[:, :-1] - pieces[:, -1:]) / (knots[-1] - knots[0])])

    def shift(self, origin: float, new_origin: float) -> Floats:
        """The matrix that takes growth factors from one origin to another."""
        factors = range(len(self.factors))
        if self.knots:
            return np.vstack([self.loadings(np.array([new_origin]), origin), np.eye(len(factors))[1:]])
        return np.array(
            [[comb(b, a) * (new_origin - origin) ** max(b - a, 0) for b in factors] for a in factors], float
        )

    def describe(self) -> str:
        knots = counted(len(self.knots), "knot") + ", at " + listed([f"{knot:.4g}" for knot in self.knots])
        return {
            "piecewise": f"piecewise linear growth ({knots})",
            "spline": f"growth by a natural cubic spline ({knots})",
            "free": "growth with estimated time scores",
        }.get(self.shape, f"{self.shape} growth")


def fixed_scores(times: Floats, origin: float) -> tuple[int, int]:
    """The waves whose time scores equal their time since the origin: the origin's, and the one furthest from it."""
    distances = np.abs(times - origin)
    return int(distances.argmin()), len(times) - 1 - int(distances[::-1].argmax())
