"""Samples from which no model can be estimated."""

from collections.abc import Sequence

import numpy as np

from gmmenum.data.summary import Covariate
from gmmenum.data.table import shown
from gmmenum.data.waves import Wave
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats

LEAST_PEOPLE = 4
MOST_SD_RATIO = 5000  # past this the narrow wave's variance is lost to rounding


def _is_constant(mean: float, deviation: float) -> bool:
    return deviation <= max(1e-13 * abs(mean), 1e-30)


def check_size(n_people: int, left_out: dict[str, int]) -> None:
    if n_people < LEAST_PEOPLE:
        reasons = "".join(f" Left out for {reason}: {count:,}." for reason, count in left_out.items())
        raise InputError(f"There are too few people for a growth model: {n_people} can be used.{reasons}")


def check_continuous(data: Observations, waves: Sequence[Wave]) -> None:
    """Refuses waves that leave a continuous outcome no residual variance. Counts and categories may have them."""
    for at, wave in enumerate(waves):
        if _is_constant(wave.mean, wave.sd):
            raise InputError(
                f"The wave {shown(wave.name)} is constant: its {wave.n:,} value{'s are all' if wave.n > 1 else ' is'} "
                f"{wave.mean:g}. Leave it out of --waves."
            )
        for before, other in enumerate(waves[:at]):
            alike = (other.n, other.mean) == (wave.n, wave.mean) and wave.n > 10
            if alike and _are_copies(data, before, at):
                raise InputError(
                    f"The wave {shown(wave.name)} is a copy of {shown(other.name)}. Leave one out of --waves."
                )
    narrow, wide = min(waves, key=lambda wave: wave.sd), max(waves, key=lambda wave: wave.sd)
    if wide.sd > MOST_SD_RATIO * narrow.sd:
        raise InputError(
            f"The wave {shown(wide.name)} has an SD of {wide.sd:.3g}, and {shown(narrow.name)} only {narrow.sd:.3g}. "
            "Look for a wild value, or for waves in different units; a measure that grows so fast needs a log scale."
        )


def _are_copies(data: Observations, one: int, other: int) -> bool:
    first, second = data.waves == one, data.waves == other
    return all(np.array_equal(each[first], each[second]) for each in (data.person, data.values))


def check_covariates(covariates: Sequence[Covariate], values: Floats, columns: Floats) -> None:
    for covariate, column in zip(covariates, values.T, strict=True):
        if _is_constant(column.mean(), column.std()):
            value = shown(covariate.levels[0]) if covariate.levels else f"{column[0]:g}"
            raise InputError(
                f"The covariate {shown(covariate.name)} is constant: it is {value} for everyone analysed. "
                "Leave it out of --covariate."
            )
    if columns.shape[1] < 2:
        return
    names = [name for covariate in covariates for name in covariate.columns]
    if len(names) >= len(columns):
        raise InputError(
            f"There are too few people ({len(columns)}) for {len(names)} covariate columns. Use fewer covariates."
        )
    correlation = np.asarray(np.corrcoef(columns, rowvar=False))
    for at in range(1, len(names)):
        weights = np.linalg.solve(correlation[:at, :at], correlation[:at, at])
        if 1 - weights @ correlation[:at, at] < 1e-9:
            others = ", ".join(shown(names[before]) for before in np.flatnonzero(np.abs(weights) > 1e-4).tolist())
            raise InputError(
                f"The covariate {shown(names[at])} is collinear with {others}: it can be computed from "
                f"{'them' if ',' in others else 'it'}. Leave one out of --covariate."
            )
