"""Wide and long tables both become one row per person."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gmmenum.data.cells import MISSING_WORDS, Cells, as_typed
from gmmenum.data.limits import MOST_PEOPLE, MOST_WAVES
from gmmenum.data.ranges import wave_columns, wave_times
from gmmenum.data.request import Request
from gmmenum.data.summary import Covariate
from gmmenum.data.table import Table, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "std", "stdev", "min", "max"}


@dataclass
class People:
    """Everyone in the input, before any is left out."""

    id_name: str
    ids: Callable[[], NDArray[Any]]  # reading a million IDs as text is slow, and few runs need them
    wave_names: list[str]  # just the outcome's, with personal times
    outcomes: Floats
    times: Floats
    covariates: Floats  # as `read_covariates` gives them
    n_rows: NDArray[np.intp]  # each person's rows that are not counted in `unusable_rows`
    unusable_rows: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _check_roles(cells: Cells, measures: list[int], others: list[int]) -> None:
    if clash := [column for column in measures if column in others or measures.count(column) > 1]:
        raise InputError(f"The column {shown(cells.table.names[clash[0]])} is given two roles. Use it for only one.")


def _check_last_rows(cells: Cells) -> None:
    rows = cells.table.cells
    for column in (column for column in rows.columns if rows[column].dtype.kind == "O"):
        for row, value in rows[column].tail(6).items():
            # A word that recurs is a category, such as average.
            if (
                isinstance(value, str)
                and fold(value).rstrip(":") in SUMMARY_WORDS
                and (rows[column] == value).sum() == 1
            ):
                raise InputError(f"Row {row}, marked {shown(value)}, looks like a summary and not a person. Remove it.")


def _texts(values: "pd.Series[Any]") -> NDArray[Any]:
    if values.dtype.kind in "iu" and not values.hasnans:
        return values.to_numpy()
    indices, distinct = pd.factorize(values)
    return np.array([*(as_typed(each).strip() for each in distinct), ""], object)[indices]


def _typed_ids(reread: Callable[[list[int]], pd.DataFrame], column: int, rows: "pd.Index[Any]") -> NDArray[Any]:
    return _texts(reread([column])[column].loc[rows])


def _is_blank(ids: NDArray[Any]) -> NDArray[np.bool_]:
    return pd.Index(ids, dtype=object).isin(MISSING_WORDS)


def from_wide(cells: Cells, request: Request, covariates: list[Covariate], values: Floats) -> People:
    table = cells.table
    columns = wave_columns(table, request.waves)
    names = [table.names[column] for column in columns]
    id_column = table.find(request.id or "id", "--id") if request.id or table.has("id") else None
    others = [table.find(each.name, "--covariate") for each in covariates]
    _check_roles(cells, columns, [*others, id_column] if request.id and id_column is not None else others)
    _check_last_rows(cells)
    outcomes = np.stack([cells.numbers(column) for column in columns]).T
    rows = table.cells.index.to_numpy()
    times = wave_times(names, request.times)
    people = People("row", rows.copy, names, outcomes, times, values, np.ones(len(rows), np.intp))
    if id_column is not None:
        _label_people(people, table, id_column, asked_for=bool(request.id))
    cells.check_for_codes(columns, outcomes, is_outcome=True)
    return people


def _label_people(people: People, table: Table, column: int, asked_for: bool) -> None:
    name, values, rows = table.names[column], table.cells[column], table.cells.index
    read = partial(_typed_ids, table.reread, column, rows) if table.reread else partial(_texts, values)
    if not pd.Index(values).is_unique:
        ids = read()
        repeated = pd.Index(ids).duplicated() & ~_is_blank(ids)
        if repeated.any() and not asked_for:
            # A column that merely happens to be called id may restart in each site; only a copied row is surely wrong.
            repeated &= pd.DataFrame(people.outcomes).assign(id=ids).duplicated().to_numpy()
            repeated &= (~np.isnan(people.outcomes)).sum(axis=1) >= 3
            if not repeated.any():
                people.notes.append(f"The column {shown(name)} has repeated values, so people are labelled by row.")
                return
        if repeated.any():
            second = int(repeated.argmax())
            raise InputError(
                f"The ID {shown(ids[second])} is repeated in column {shown(name)}, rows "
                f"{rows[(ids == ids[second]).argmax()]} and {rows[second]}. Give each person one row. If the file is "
                "long, with one row per visit, use --outcome, --time and --id in place of --waves."
            )
    people.id_name, people.ids = name, read


def from_long(
    cells: Cells, request: Request, covariates: list[Covariate], values: Floats, known_times: list[float] | None
) -> People:
    """`known_times` are those of an earlier analysis; an empty list stands for personal times."""
    table = cells.table
    options = {"--outcome": request.outcome, "--time": request.time, "--id": request.id}
    outcome_column, time_column, id_column = columns = [
        table.find(name or "", option) for option, name in options.items()
    ]
    _check_roles(cells, columns, [table.find(each.name, "--covariate") for each in covariates])
    _check_last_rows(cells)
    outcomes, times, all_ids = cells.numbers(outcome_column), cells.numbers(time_column), _texts(table.cells[id_column])
    cells.check_for_codes([outcome_column], outcomes[:, None], is_outcome=True)
    cells.check_for_codes([time_column], times[:, None])
    person, ids = pd.factorize(all_ids)
    if (blank := _is_blank(ids)).any():
        raise InputError(
            f"{cells.place(id_column, int(blank[person].argmax()))}: the ID is missing. Give every row its person's ID."
        )
    if len(ids) > MOST_PEOPLE:
        raise InputError(
            f"The data have more than {MOST_PEOPLE:,} people, which is the limit. Analyse a random sample."
        )

    own = np.full((len(ids), len(covariates)), np.nan)
    for at, covariate in enumerate(covariates):
        given = np.flatnonzero(~np.isnan(values[:, at]))[::-1]
        own[person[given], at] = values[given, at]
        if len(changed := given[own[person[given], at] != values[given, at]]):
            raise InputError(
                f"{cells.place(table.find(covariate.name, '--covariate'), changed[-1])}: the covariate changes within "
                f"person {shown(ids[person[changed[-1]]])}. Covariates must be constant over time; use the baseline "
                "value."
            )

    usable = np.flatnonzero(~np.isnan(outcomes) & ~np.isnan(times))
    usable = usable[np.lexsort([times[usable], person[usable]])]
    if not len(usable):
        raise InputError(f"No row has both {shown(request.outcome)} and {shown(request.time)}. Check the columns.")
    person, when = person[usable], times[usable]
    if len(twice := np.flatnonzero((np.diff(person) == 0) & (np.diff(when) == 0))):
        rows = " and ".join(str(table.cells.index[usable[twice[0] + step]]) for step in (0, 1))
        raise InputError(
            f"Person {shown(ids[person[twice[0]]])} has two rows at {table.names[time_column]} = {when[twice[0]]:g}: "
            f"rows {rows}. Keep one row for each person and time."
        )
    visits = np.bincount(person, minlength=len(ids))
    if visits.max() > MOST_WAVES:
        raise InputError(
            f"Person {shown(ids[visits.argmax()])} has {visits.max():,} visits, and the limit is {MOST_WAVES} waves."
        )

    distinct, counts = np.unique(when, return_counts=True)
    few = len(distinct) <= min(2 * visits.max(), MOST_WAVES)
    shared, notes = few and counts.min() >= min(3, len(ids)), []
    if few and not shared:
        rare = distinct[counts.argmin()]
        notes.append(
            f"Hardly anyone has time {rare:g} (row {table.cells.index[usable[(when == rare).argmax()]]}), so "
            "everyone's own times were used, with one residual variance and no DE-GMM. Remove such rows to analyse "
            "shared waves."
        )
    if known_times is not None:
        shared, distinct = bool(known_times), np.array(known_times)
        if shared and (strange := ~np.isin(when, distinct)).any():
            raise InputError(
                f"{cells.place(time_column, usable[strange.argmax()])}: the model was not fitted at time "
                f"{when[strange][0]:g}."
            )
    elif len(distinct) < 3 or visits.max() < 2:
        raise InputError(
            f"A growth model needs 3 or more times and repeated visits. Column {shown(request.time)} has "
            f"{len(distinct)} different times, and nobody has more than {visits.max()}. Check --time and --id."
        )
    wave = np.searchsorted(distinct, when) if shared else np.arange(len(person)) - (np.cumsum(visits) - visits)[person]
    wide = np.full((len(ids), wave.max() + 1 if not shared else len(distinct)), np.nan)
    wide[person, wave] = outcomes[usable]
    name = table.names[outcome_column]
    names, wide_times = [f"{name}@{time:g}" for time in distinct[:MOST_WAVES]], distinct
    if not shared:
        names, wide_times = [name], np.full_like(wide, np.nan)
        wide_times[person, wave] = when
    no_outcome = int(np.isnan(outcomes).sum())
    unusable = {"no outcome": no_outcome, "no time": len(outcomes) - len(usable) - no_outcome}
    return People(table.names[id_column], ids.copy, names, wide, wide_times, own, visits, unusable, notes)
