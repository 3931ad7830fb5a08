"""The checked sample, with an account of every row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmenum.data.cells import Cells
from gmmenum.data.checks import check_covariates, check_size, check_waves
from gmmenum.data.covariates import drop_absent_levels, dummy_coded, read_covariates
from gmmenum.data.people import from_long, from_wide
from gmmenum.data.request import Request
from gmmenum.data.summary import Summary
from gmmenum.data.table import Table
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


def build_panel(table: Table, request: Request, fitted: Summary | None = None) -> Panel:
    """With `fitted`, read new people in the coding of an earlier analysis; they need not make a sample."""
    cells = Cells(table, request.missing)
    covariates, values = read_covariates(cells, request, fitted.covariates if fitted else None)
    if request.is_long:
        people = from_long(cells, request, covariates, values, fitted.times if fitted else None)
    else:
        people = from_wide(cells, request, covariates, values)

    seen = ~np.isnan(people.outcomes).all(axis=1)
    used = np.asarray(seen & ~np.isnan(people.covariates).any(axis=1))
    reasons = {"no outcome": ~seen, "a missing covariate": seen & ~used}
    left_out = {reason: int(which.sum()) for reason, which in reasons.items() if which.any()}
    rows = dict(people.unusable_rows)
    for reason, which in reasons.items():
        rows[reason] = rows.get(reason, 0) + int(people.n_rows[which].sum())

    def kept(rows: Floats) -> Floats:
        # Column by column, as they were read, is several times quicker.
        return rows if used.all() else rows.T.compress(used, axis=1).T

    values = kept(people.covariates)
    if not fitted:
        covariates, values = drop_absent_levels(covariates, values)
    times = kept(people.times) if people.times.ndim == 2 else people.times
    data = Observations.from_wide(kept(people.outcomes), times, dummy_coded(covariates, values))
    index = None if request.is_long else table.source_index
    if fitted:
        return Panel(data, fitted, people.id_name, people.ids, used, index)

    check_size(data, people.wave_names, left_out)
    waves = describe_waves(data, people.wave_names)
    check_waves(data, waves)
    check_covariates(covariates, values, data.covariates)
    summary = Summary(
        rows=len(table.cells),
        rows_left_out={reason: count for reason, count in rows.items() if count},
        people=len(used),
        people_left_out=left_out,
        waves=waves,
        time_range=data.time_range,
        covariates=covariates,
        covariate_means=data.covariates.mean(axis=0).tolist(),
        notes=cells.notes[:3] + people.notes,
    )
    return Panel(data, summary, people.id_name, people.ids, used, index)
