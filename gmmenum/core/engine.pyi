"""The interface of every compiled `engine_<instructions>_<precision>` module."""

import numpy as np
from numpy.typing import NDArray

from gmmenum.core.inputs import Grouping, Wiring

_Floats = NDArray[np.float64]

class Sample:
    def __init__(self, grouping: Grouping, outcomes: _Floats) -> None: ...

class Likelihood:
    def __init__(self, sample: Sample, wiring: Wiring, stop: bytearray) -> None: ...
    def evaluate(self, points: _Floats) -> tuple[_Floats, _Floats]: ...
    def by_person(self, points: _Floats, scores: bool) -> _Floats: ...

class Optimiser:
    def __init__(self, likelihood: Likelihood, curvature: _Floats) -> None: ...
    def maximise(
        self,
        starts: _Floats,
        scales: _Floats,
        tolerance: float,
        most_passes: int,
        slack: float = ...,
        bar: float = ...,
        enough: float = ...,
        raise_bar: bool = ...,
    ) -> tuple[_Floats, _Floats, NDArray[np.bool_]]: ...
