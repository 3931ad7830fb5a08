"""The interface of every compiled `engine_<instructions>_<precision>` module."""

import numpy as np
from numpy.typing import NDArray

from gmmenum.core.inputs import Grouping, PerPerson, Wiring
from gmmenum.model.parameters import Floats

class Sample:
    def __init__(self, grouping: Grouping, outcomes: Floats) -> None: ...

class Likelihood:
    def __init__(self, sample: Sample, wiring: Wiring, stop: bytearray) -> None: ...
    def evaluate(self, points: Floats) -> tuple[Floats, Floats]: ...
    def by_person(self, points: Floats, what: PerPerson) -> Floats: ...

class Optimiser:
    def __init__(self, likelihood: Likelihood, curvature: Floats) -> None: ...
    def maximise(
        self,
        starts: Floats,
        scales: Floats,
        tolerance: float,
        most_passes: int,
        slack: float = ...,
        bar: float = ...,
        enough: float = ...,
        raise_bar: bool = ...,
    ) -> tuple[Floats, Floats, NDArray[np.bool_]]: ...
