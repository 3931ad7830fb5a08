"""The interface of every compiled `engine_<instructions>_<precision>` module."""

import numpy as np
from numpy.typing import NDArray

from gmmenum.core.constraints import Constraints
from gmmenum.core.grouping import Grouping
from gmmenum.model.parameters import Floats

class Sample:
    def __init__(self, grouping: Grouping, measures: Floats, auxiliary: Floats | None) -> None: ...

class Likelihood:
    def __init__(
        self,
        sample: Sample,
        constraints: Constraints,
        stop: bytearray,
        nodes: Floats | None = ...,
        penalty: Floats | None = ...,
    ) -> None: ...
    def evaluate(self, points: Floats) -> tuple[Floats, Floats]: ...
    def class_sizes(self, points: Floats) -> Floats: ...
    def by_person(self, point: Floats, scores: bool) -> Floats: ...

class Optimiser:
    def __init__(self, likelihood: Likelihood, inverse_hessian: Floats) -> None: ...
    def maximise(
        self,
        starts: Floats,
        scales: Floats,
        tolerance: float,
        most_passes: int,
        slack: float = ...,
        incumbent: float = ...,
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]: ...
