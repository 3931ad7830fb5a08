"""The cells of wide and long tables both become visits, person after person and in order of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmenum.data.cells import Cells
from gmmenum.data.columns import Columns
from gmmenum.data.limits import MOST_WAVES
from gmmenum.data.people import Mask, People
from gmmenum.data.request import Request
from gmmenum.data.summary import NO_OUTCOME, NO_TIME, NO_TIME_VARYING, Covariate, Sources, Summary
from gmmenum.data.table import shown
from gmmenum.data.time_varying import read_as_fitted, read_time_varying, span
from gmmenum.data.times import read_times
from gmmenum.errors import InputError
from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats


class Visits:
    """Every cell that could be a visit. The arrays are (rows, outcome columns), with NaN where missing."""

    def __init__(self, cells: Cells, request: Request, columns: Columns, people: People, fitted: Summary | None):
        self._cells, self._columns, self._people, self._fitted = cells, columns, people, fitted
        self.outcomes = np.stack([cells.numbers(column) for column in columns.outcomes]).T
        self._times = read_times(cells, columns.times, request.time_unit, people) if columns.times else np.empty(0)
        if fitted and fitted.sources:
            pairs = zip(columns.time_varying, fitted.sources.time_varying_levels, strict=True)
            varying = [(levels, read_as_fitted(cells, each, levels)) for each, levels in pairs]
        else:
            varying = [read_time_varying(cells, each) for each in columns.time_varying]
        self._varying = [values for _, values in varying]
        names = cells.table.names
        self.sources = Sources(
            [names[column] for column in columns.outcomes],
            [names[column] for column in columns.times],
            [[names[column] for column in each] for each in columns.time_varying],
            [levels for levels, _ in varying],
        )

    def check_for_codes(self) -> None:
        self._cells.check_for_codes(self._columns.outcomes, self.outcomes, is_outcome=True)

    @property
    def time_varying_names(self) -> list[str]:
        pairs = zip(self.sources.time_varying, self.sources.time_varying_levels, strict=True)
        return [Covariate(span(names), levels if levels and levels[1:] else None).columns[0] for names, levels in pairs]

    @cached_property
    def passing(self) -> dict[str, Mask]:
        """Under each reason to lose a visit, the cells that remain after it and the reasons before it."""
        passing = {NO_OUTCOME: (kept := ~np.isnan(self.outcomes))}
        if self._columns.times:
            passing[NO_TIME] = kept = kept & ~np.isnan(self._times)
        if self._varying:
            passing[NO_TIME_VARYING] = reduce(np.logical_and, (~np.isnan(each) for each in self._varying), kept)
        return passing

    def _kept(self, used: Mask) -> Mask:
        usable = [*self.passing.values()][-1]
        return usable if used.all() else usable & self._people.rows(used)[:, None]

    def by_wave(self, used: Mask) -> Iterator[Floats] | None:
        """Each wave's values, where a wave is a column."""
        if self._columns.wave_times is None:
            return None
        return (values.compress(kept) for values, kept in zip(self.outcomes.T, self._kept(used).T, strict=True))

    def of(self, used: Mask) -> tuple[Observations, list[str]]:
        """These people's visits, as yet without covariates, and the waves' names."""
        kept, wave_times, names = self._kept(used), self._columns.wave_times, self.sources.outcomes
        cells = np.flatnonzero(kept)
        if wave_times is not None:
            n_visits = kept.sum(axis=1, dtype=np.uint8)[used].astype(np.intp)
            waves = _taken(np.tile(np.arange(len(names), dtype=np.uint8), len(kept)), cells).astype(np.intp)
            times = _taken(wave_times, waves)
        else:
            rows, at = np.divmod(cells, len(names))
            rows, at, n_visits = self._in_order(rows, at, used)
            cells = rows * len(names) + at
            times, name = _taken(self._times, cells), span(names)
            wave_times = self._shared_times(times, _Places(self._cells, self._columns.times, rows, at), n_visits)
            waves = np.zeros(len(times), np.intp) if wave_times is None else np.searchsorted(wave_times, times)
            names = [name] if wave_times is None else [f"{name}@{time:g}" for time in wave_times]
        varying = np.column_stack([np.empty((len(times), 0)), *(_taken(each, cells) for each in self._varying)])
        no_covariates = np.empty((len(n_visits), 0))
        return Observations(
            _taken(self.outcomes, cells), times, waves, n_visits, wave_times, no_covariates, (), varying
        ), names

    def _in_order(self, rows: Indices, at: Indices, used: Mask) -> tuple[Indices, Indices, Indices]:
        people, table = self._people, self._cells.table
        person = rows
        if people.of_row is not None:
            rows = rows[np.lexsort([self._times[rows, 0], people.of_row[rows]])]
            person = people.of_row[rows]
        times = self._times[rows, at]
        if len(wrong := np.flatnonzero((np.diff(person) == 0) & (np.diff(times) <= 0))):
            first, second, names = wrong[0], wrong[0] + 1, self.sources.times
            if people.of_row is None:
                raise InputError(
                    f"{table.place(self._columns.times[at[second]], rows[second])}: the time {times[second]:g} is not "
                    f"after the {times[first]:g} in {shown(names[at[first]])}. Times must rise within a person: "
                    "correct the cell, or leave it empty."
                )
            raise InputError(
                f"Person {shown(people.ids()[person[first]])} has two rows at {names[0]} = {times[first]:g}: rows "
                f"{table.cells.index[rows[first]]} and {table.cells.index[rows[second]]}. Keep one row for each "
                "person and time."
            )
        n_visits = np.bincount(person, minlength=people.count)
        if n_visits.max() > MOST_WAVES:
            raise InputError(
                f"Person {shown(people.ids()[n_visits.argmax()])} has {n_visits.max():,} visits, and the limit is "
                f"{MOST_WAVES} waves."
            )
        return rows, at, n_visits[used]

    def _shared_times(self, times: Floats, places: "_Places", n_visits: Indices) -> Floats | None:
        """The waves' times, if people share them."""
        if self._fitted:
            known = np.array(self._fitted.times)
            if len(known) and (strange := ~np.isin(times, known)).any():
                raise InputError(
                    f"{places.first(strange)}: the model was not fitted at time {times[strange][0]:g}. Its times are "
                    f"{', '.join(f'{time:g}' for time in known)}."
                )
            return known if len(known) else None
        distinct, counts = np.unique(times, return_counts=True)
        if len(distinct) < 3 or n_visits.max() < 2:
            raise InputError(
                f"A growth model needs 3 or more times and repeated visits. Column {shown(span(self.sources.times))} "
                f"has {len(distinct)} different times, and nobody has more than {n_visits.max()}. Check "
                f"{'--times' if self._people.of_row is None else '--time and --id'}."
            )
        if len(distinct) > min(2 * n_visits.max(), MOST_WAVES):
            return None
        if counts.min() >= 3:
            return distinct
        rare = distinct[counts.argmin()]
        self._people.notes.append(
            f"Hardly anyone has time {rare:g} (row {self._cells.table.cells.index[places.rows[times == rare][0]]}), so "
            "everyone's own times were used, with one residual variance and no DE-GMM. Remove such visits to analyse "
            "shared waves."
        )
        return None


def _taken(values: NDArray[Any], cells: Indices) -> NDArray[Any]:
    """Cells count along each row in turn. Wrapping spares NumPy a check of each, and a copy."""
    return values.take(cells, mode="wrap")


@dataclass(frozen=True)
class _Places:
    """Where each visit's time stands in the table."""

    cells: Cells
    columns: list[int]
    rows: Indices
    at: Indices

    def first(self, which: Mask) -> str:
        return self.cells.place(self.columns[self.at[which][0]], self.rows[which][0])
