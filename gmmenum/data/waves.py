"""Each wave's distribution. Skew and floors make classes that are not there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gmmenum.data.table import shown
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class Wave:
    name: str
    time: float | None  # None with personal times, where one entry covers every visit
    n: int
    mean: float
    sd: float
    skew: float
    at_floor: float  # the share of values equal to the wave's lowest
    at_ceiling: float


def describe_waves(data: Observations, names: Sequence[str], by_wave: Iterable[Floats] | None = None) -> list[Wave]:
    """`by_wave` is each wave's values, from a caller who has them at hand."""
    if data.wave_times is None:
        return [_describe(names[0], None, data.values)]
    if by_wave is None:
        # NumPy sorts small integers by radix, in one pass.
        in_order = data.values[np.argsort(data.waves.astype(np.uint8), kind="stable")]
        by_wave = np.split(in_order, np.bincount(data.waves, minlength=data.n_waves).cumsum()[:-1])
    return [_describe(*each) for each in zip(names, data.wave_times.tolist(), by_wave, strict=True)]


def _describe(name: str, time: float | None, values: Floats) -> Wave:
    if not len(values):
        raise InputError(f"The wave {shown(name)} is empty for everyone analysed. Leave it out of --waves.")
    mean, n = float(values.mean()), len(values)
    deviations = values - mean
    squares = deviations * deviations
    variance = float(squares.mean())
    return Wave(
        name=name,
        time=time,
        n=n,
        mean=mean,
        sd=(variance * n / max(n - 1, 1)) ** 0.5,
        skew=float(squares @ deviations) / n / variance**1.5 if variance else 0.0,
        at_floor=int(np.count_nonzero(values == values.min())) / n,
        at_ceiling=int(np.count_nonzero(values == values.max())) / n,
    )
