"""One row of the table of parameter blocks."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Block:
    name: str  # in `Parameters`
    shape: tuple[int, ...]  # of one class's values
    free: dict[tuple[int, ...], str]  # the index and label of each that is estimated
    n_own: int = 0  # how many of those, counted from the first, each class has for itself
    bounds: tuple[float, float] = (-inf, inf)  # in a covariance matrix, of the diagonal

    @classmethod
    def scalar(cls, name: str, label: str, bounds: tuple[float, float], own: bool = False) -> "Block":
        return cls(name, (), {(): label}, own, bounds)

    def bounds_of(self, index: tuple[int, ...]) -> tuple[float, float]:
        return self.bounds if len(set(index)) < 2 else (-inf, inf)
