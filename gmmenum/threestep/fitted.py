"""Reading the fitted people again, from a file that may have been extended, sorted or saved anew."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gmmenum.data.cells import Cells
from gmmenum.data.columns import find_columns
from gmmenum.data.files import Source, read_table
from gmmenum.data.panel import Panel, build_panel
from gmmenum.data.people import read_people
from gmmenum.data.request import Request
from gmmenum.data.table import Table, fold, shown
from gmmenum.data.waves import describe_waves
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats
from gmmenum.threestep.question import Question
from gmmenum.threestep.sample import Sample
from gmmenum.threestep.survey import Survey
from gmmenum.threestep.variables import read_variables
from gmmenum.wording import counted

TOLERANCE = 1e-4  # in SDs: more than single precision loses, and less than one changed value usually makes
REMEDY = "Give the file that was fitted, with any new columns added to it, or fit this one."


def read_fitted(
    data: Source, analysis: Analysis, given: Request, further: tuple[str, ...] = ()
) -> tuple[Table, Request, Panel]:
    """`given` says how to read this file, and `further` names other columns that will be wanted."""
    request = _fitted_request(analysis, given)
    table = _read(data, replace(request, covariates=request.covariates + further), analysis.request)
    # A code for a column that has since been dropped no longer matters.
    stale = {code for code in analysis.request.missing if "=" in code and not table.has(code.rpartition("=")[0])}
    request = replace(request, missing=tuple(code for code in request.missing if code not in stale))
    return table, request, _fitted_panel(table, request, analysis)


def _read(data: Source, request: Request, fitted: Request) -> Table:
    """The fitted file's column names, sheet and encoding hold for it, but not for a copy in another form."""
    kept = {name: getattr(request, name) or getattr(fitted, name) for name in ("names", "sheet", "encoding")}
    if (as_fitted := replace(request, **kept)) == request:
        return read_table(data, request)
    try:
        return read_table(data, as_fitted)
    except InputError:
        if not (isinstance(data, str | Path) and Path(data).is_file()) and not isinstance(data, pd.DataFrame):
            raise
    return read_table(data, request)


def _fitted_request(analysis: Analysis, given: Request) -> Request:
    """The fit's request, with what `given` says about this file."""
    fitted, sources = analysis.request, analysis.data.sources
    for role in ("weight", "cluster", "strata"):
        if (name := getattr(given, role)) and fold(name) != fold(getattr(fitted, role) or ""):
            raise InputError(f"The survey design comes from the fit. Leave --{role} out, or fit again with it.")
    if sources and not fitted.is_long:
        # A range could take in a column that has been added since.
        fitted = replace(fitted, waves=tuple(sources.outcomes), times=tuple(sources.times) or fitted.times)
    return replace(
        fitted,
        id=given.id or fitted.id,
        missing=(*fitted.missing, *given.missing),
        names=given.names,
        sheet=given.sheet,
        encoding=given.encoding,
    )


def _fitted_panel(table: Table, request: Request, analysis: Analysis) -> Panel:
    try:
        panel = build_panel(table, request, analysis.data)
    except InputError as error:
        raise InputError(f"These data cannot be read as the fitted ones were. {error} {REMEDY}") from None
    _refuse(next(_differences(panel.data, analysis), None))
    return panel


def _refuse(difference: str | None) -> None:
    if difference:
        raise InputError(f"These are not the data that were fitted: {difference}. {REMEDY}")


def _differences(data: Observations, analysis: Analysis) -> Iterator[str]:
    summary = analysis.data
    if len(data) != analysis.n:
        yield f"{len(data):,} people can be analysed, and the fit had {analysis.n:,}"
    if (data.n_waves, data.n_covariates) != (len(summary.waves), len(summary.covariate_columns)):
        yield "they have other waves or covariates"
    for wave, count in zip(summary.waves, np.bincount(data.waves, minlength=data.n_waves), strict=True):
        if count != wave.n:
            yield f"{shown(wave.name)} has {count:,} values, and had {wave.n:,}"
    for then, now in zip(summary.waves, describe_waves(data, [wave.name for wave in summary.waves]), strict=True):
        for statistic, old, new in ("mean", then.mean, now.mean), ("SD", then.sd, now.sd):
            if abs(new - old) > TOLERANCE * then.sd:
                yield f"the {statistic} of {shown(then.name)} is {new:.6g}, and was {old:.6g}"
    if not np.allclose(data.time_range, summary.time_range, 1e-6, TOLERANCE * np.ptp(summary.time_range)):
        yield "the times of the visits differ"
    for name, old, column in zip(summary.covariate_columns, summary.covariate_means, data.covariates.T, strict=True):
        if abs((new := float(np.average(column, weights=data.weights))) - old) > TOLERANCE * column.std():
            yield f"the mean of {shown(name)} is {new:.6g}, and was {old:.6g}"
    for noun, groups, then_n in (
        ("clusters", data.clusters, summary.n_clusters),
        ("strata", data.strata, summary.n_strata),
    ):
        if groups is not None and groups.max() + 1 != then_n:
            yield f"there are {groups.max() + 1:,} {noun}, and were {then_n}"


def check_people(data: Observations, fit: Fit, posteriors: Floats) -> None:
    _check_sizes(fit, posteriors)
    _refuse("the weights do not give the fit's class shares" if _weights_differ(data, fit, posteriors) else None)


def _check_sizes(fit: Fit, posteriors: Floats) -> None:
    """Sorting one column by itself leaves every wave's statistics as they were, but not the classes."""
    counts, n = np.bincount(posteriors.argmax(axis=1), minlength=fit.classes).tolist(), len(posteriors)
    if fit.assigned and np.abs(np.subtract(counts, fit.assigned)).max() > 1 + n / 1000 + (n - fit.n):
        _refuse(f"the classes have {counts} people, and had {fit.assigned}")


def _weights_differ(data: Observations, fit: Fit, posteriors: Floats) -> bool:
    if data.weights is None or not fit.proportions or fit.n < len(data):
        return False
    return bool(np.abs(np.average(posteriors, axis=0, weights=data.weights) - fit.proportions).max() > 1e-3)


def fitted_sample(
    table: Table, request: Request, question: Question, panel: Panel, fit: Fit, posteriors: Floats
) -> Sample:
    """`request` is for the new variables; `posteriors` are those of the panel's people."""
    data = panel.data
    _check_sizes(fit, posteriors)
    people = read_people(table, request, find_columns(table, request, panel.summary).outcomes)
    cells = Cells(table.with_blank_rows(people.rows(people.named(request.exclude))), request.missing)
    variables = read_variables(cells, question, people, panel.used)
    survey, notes = Survey.of(len(data), data.weights, data.clusters, data.strata), cells.notes[:3]
    if few := len(data) - fit.n:
        outliers = counted(few, "outlying person", "outlying people")
        notes.append(f"The classes were fitted without {outliers}, whom this analysis classifies and includes.")
    if _weights_differ(data, fit, posteriors):
        notes.append(f"The weights do not give the fit's class shares. See that {shown(request.weight)} is unchanged.")
    left_out = {"no class in the fit": int((~panel.used).sum())} if not panel.used.all() else {}
    if panel.summary.people == people.count:
        left_out = panel.summary.people_left_out
    return Sample(posteriors, survey, variables, left_out, notes)


def columns_in_model(panel: Panel, model: str) -> list[str]:
    """The names of the columns from which the posteriors were computed."""
    summary, sources = panel.summary, panel.summary.sources
    outcomes = sources.outcomes if sources else [wave.name for wave in summary.waves]
    varying = [name for names in sources.time_varying for name in names] if sources else []
    return [*outcomes, *varying, *(each.name for each in summary.covariates if model != "u")]
