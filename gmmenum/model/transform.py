"""Transforms g of the outcome. The model holds for g(y)."""

from dataclasses import dataclass

import numpy as np

from gmmenum.model.parameters import Floats

TRANSFORMS = ("none", "log", "sqrt", "estimated")


@dataclass(frozen=True)
class Transform:
    """`estimated` is y - bend h(y), where h(y) = sd (sqrt(1 + u²) - 1), u = (y - mean) / sd, and |bend| < 1.

    Up to scale and origin that is sinh(asinh(u) - atanh(bend)). The others are fixed, and are applied to the data once.
    """

    kind: str = "none"
    mean: float = 0.0
    sd: float = 1.0

    def fixed(self, values: Floats) -> Floats:
        return np.log(values) if self.kind == "log" else np.sqrt(values) if self.kind == "sqrt" else values

    def undo_fixed(self, values: Floats) -> Floats:
        return np.exp(np.minimum(values, 60)) if self.kind == "log" else values**2 if self.kind == "sqrt" else values

    def log_jacobian(self, values: Floats) -> Floats:
        """Of the fixed transform."""
        if self.kind == "sqrt":
            return -np.log(4 * values) / 2
        return -np.log(values) if self.kind == "log" else np.zeros(len(values))

    def curve(self, values: Floats) -> tuple[Floats, Floats]:
        """h and its slope."""
        standard = (values - self.mean) / self.sd
        length = np.sqrt(1 + standard**2)
        return self.sd * (length - 1), standard / length

    def apply_bend(self, values: Floats, bend: Floats | None) -> Floats:
        return values if bend is None else values - bend * self.curve(values)[0]

    def undo_bend(self, values: Floats, bend: Floats | None) -> Floats:
        if bend is None:
            return values
        standard, rest = (values - self.mean) / self.sd - bend, 1 - bend**2
        return self.mean + self.sd * (standard + bend * np.sqrt(standard**2 + rest)) / rest

    def describe(self) -> str:
        return {
            "log": "after a log transform",
            "sqrt": "after a square-root transform",
            "estimated": "after an estimated monotone transform",
        }.get(self.kind, "")
