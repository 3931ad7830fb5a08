"""The checked sample, with an account of every row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gmmenum.data.cells import Cells
from gmmenum.data.checks import check_continuous, check_covariates, check_size
from gmmenum.data.columns import check_roles, find_columns
from gmmenum.data.covariates import drop_absent_levels, dummy_coded, read_covariates
from gmmenum.data.people import Mask, People, read_people
from gmmenum.data.request import Request
from gmmenum.data.stray_rows import check_marked_rows, check_unmarked_rows
from gmmenum.data.summary import EXCLUDED, NO_COVARIATE, Covariate, Summary
from gmmenum.data.survey import check_design, read_survey
from gmmenum.data.table import Table, fold
from gmmenum.data.time_varying import check_time_varying
from gmmenum.data.visits import Visits
from gmmenum.data.waves import describe_waves
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class Panel:
    data: Observations
    summary: Summary
    id_name: str
    ids: Callable[[], NDArray[Any]]  # of everyone in the input
    used: NDArray[np.bool_]
    index: Any  # a wide data frame's own, so that results join back to it
    keys: Callable[[], "pd.Series[Any]"]  # the IDs, with the name and type that they have in the data


def build_panel(table: Table, request: Request, fitted: Summary | None = None, *, continuous: bool = True) -> Panel:
    """With `fitted`, read new people in the coding of an earlier analysis; they need not make a sample.

    An outcome that is not `continuous`, such as a count, may have waves that are constant or alike.
    """
    columns = find_columns(table, request, fitted)
    people = read_people(table, request, columns.outcomes)
    excluded = people.named(request.exclude)
    cells = Cells(table.with_blank_rows(people.rows(excluded)), request.missing, fitted.code_limits if fitted else None)
    first_is_read = 0 in columns or fold(table.names[0]) in map(fold, request.mentioned)
    check_marked_rows(cells.table, people.id_column, first_is_read)
    covariates, values = _own_covariates(cells, request, people, fitted)
    check_roles(table, request, columns, [each.name for each in covariates])
    visits = Visits(cells, request, columns, people, fitted)
    if not request.is_long:
        check_unmarked_rows(cells.table, visits.outcomes, people.id_column if not fitted else None)
    visits.check_for_codes()
    survey = read_survey(cells, request, people)

    without_visits = {reason: ~people.having(np.asarray(kept.any(axis=1))) for reason, kept in visits.passing.items()}
    incomplete = np.asarray(np.isnan(values).any(axis=1))
    unusable = {EXCLUDED: excluded, **without_visits, **survey.unusable, NO_COVARIATE: incomplete}
    used, left_out = _account(unusable)
    if not fitted:
        check_size(int(used.sum()), left_out)
    data, wave_names = visits.of(used)
    # Column by column, as they were read, is several times quicker.
    values = values if used.all() else values.T.compress(used, axis=1).T
    if not fitted:
        covariates, values = drop_absent_levels(covariates, values)
    weights, clusters, strata = survey.among(used)
    roles = tuple(each.role for each in covariates for _ in each.columns)
    coded = dummy_coded(covariates, values)
    data = replace(data, covariates=coded, roles=roles, weights=weights, clusters=clusters, strata=strata)
    index = None if request.is_long or table.source is None else table.source.index[table.cells.index - 1]
    if fitted:
        return Panel(data, fitted, people.id_name, people.ids, used, index, people.join_keys(table))

    waves = describe_waves(data, wave_names, visits.by_wave(used))
    if continuous:
        check_continuous(data, waves)
    check_covariates(covariates, values, data.covariates)
    check_time_varying(data, visits.time_varying_names, [name for each in covariates for name in each.columns])
    check_design(clusters, strata)

    rows_left_out, lost = left_out, _lost_visits(visits, people.rows(used))
    notes = table.notes + cells.notes[:3] + people.notes
    if request.is_long:
        by_row = {reason: people.rows(which) for reason, which in unusable.items()}
        rows_left_out = _account(by_row | {reason: ~kept[:, 0] for reason, kept in visits.passing.items()})[1]
    elif lost:
        notes.append(f"Visits left out: {', '.join(f'{count:,} with {reason}' for reason, count in lost.items())}.")
    visit_weights = None if weights is None else weights[data.person]
    summary = Summary(
        rows=len(table.cells),
        rows_left_out=rows_left_out,
        people=people.count,
        people_left_out=left_out,
        waves=waves,
        time_range=data.time_range,
        covariates=covariates,
        covariate_means=[float(np.average(each, weights=weights)) for each in data.covariates.T],
        notes=notes,
        time_varying=visits.time_varying_names,
        time_varying_means=[float(np.average(each, weights=visit_weights)) for each in data.time_varying.T],
        visits_left_out=lost,
        n_clusters=None if clusters is None else int(clusters.max()) + 1,
        n_strata=None if strata is None else int(strata.max()) + 1,
        sources=visits.sources,
        code_limits=cells.limits,
    )
    return Panel(data, summary, people.id_name, people.ids, used, index, people.join_keys(table))


def _own_covariates(
    cells: Cells, request: Request, people: People, fitted: Summary | None
) -> tuple[list[Covariate], Floats]:
    covariates, values = read_covariates(cells, request, fitted.covariates if fitted else None)
    if not request.is_long:
        return covariates, values
    own = np.empty((people.count, len(covariates)))
    remedy = "Use the baseline value, or name the column in --time-varying."
    for at, each in enumerate(covariates):
        own[:, at] = people.own(values[:, at], cells, cells.table.find(each.name, "--covariate"), "covariate", remedy)
    return covariates, own


def _account(unusable: dict[str, Mask]) -> tuple[Mask, dict[str, int]]:
    """Who remains, and a count of the others, each under the first reason that applies."""
    remaining, counts = np.ones_like(unusable[EXCLUDED]), {}
    for reason, which in unusable.items():
        if count := int(np.count_nonzero(remaining & which)):
            counts[reason] = count
            remaining &= ~which
    return remaining, counts


def _lost_visits(visits: Visits, rows: Mask) -> dict[str, int]:
    steps = pairwise(visits.passing.items())
    counts = {reason: int((before & ~after)[rows].sum()) for (_, before), (reason, after) in steps}
    return {reason: count for reason, count in counts.items() if count}
