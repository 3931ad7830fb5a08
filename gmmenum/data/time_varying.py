"""Covariates that have a value at each visit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gmmenum.data.cells import Cells
from gmmenum.data.covariates import is_text, read_levels
from gmmenum.data.summary import Covariate
from gmmenum.data.table import fold, shown
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats

NEGLIGIBLE = 1e-9  # as a share of the variance


def read_time_varying(cells: Cells, columns: list[int]) -> tuple[list[str] | None, Floats]:
    """A variable's two levels, if it is not numeric, and its values (rows, columns)."""
    if not any(is_text(cells, column) for column in columns):
        return None, read_as_fitted(cells, columns, None)
    found = (level for column in columns for level in read_levels(cells, column, False, None)[0])
    levels = list(dict.fromkeys(found))
    if not isinstance(cells.table.cells[columns[0]].dtype, pd.CategoricalDtype):
        levels.sort(key=fold)
    if len(levels) > 2 or len(set(map(fold, levels))) < len(levels):
        raise InputError(
            f"The time-varying covariate {shown(span([cells.table.names[column] for column in columns]))} has the "
            f"values {', '.join(map(shown, levels[:5]))}. It must hold numbers or two categories. Spell each category "
            "one way, and give each further one a 0/1 variable of its own."
        )
    return levels, read_as_fitted(cells, columns, levels)


def read_as_fitted(cells: Cells, columns: list[int], levels: list[str] | None) -> Floats:
    if levels:
        return np.column_stack([read_levels(cells, column, True, Covariate("", levels))[1] for column in columns])
    values = np.column_stack([cells.numbers(column) for column in columns])
    cells.check_for_codes(columns, values)
    return values


def span(names: Sequence[str]) -> str:
    """One name for a variable that has a column for each wave."""
    return names[0] if len(names) == 1 else f"{names[0]}..{names[-1]}"


def check_time_varying(data: Observations, names: Sequence[str], covariate_names: Sequence[str]) -> None:
    """Each must vary in a way that time, the covariates of growth and the earlier ones do not."""
    if not names:
        return
    distinct, at_time = np.unique(data.visit_times, return_inverse=True)
    time = (data.visit_times - distinct.mean()) / np.ptp(distinct)
    trend = np.vander(time, 4)
    of_growth = [at for at, role in enumerate(data.roles) if role != "class"]
    covariates = _standardised(data.covariates[:, of_growth])[data.person]
    terms = np.hstack([trend, covariates, covariates * time[:, None]])
    term_names = ["time"] * 4 + [shown(covariate_names[at]) for at in of_growth] * 2
    for name, values in zip(names, data.time_varying.T, strict=True):
        subject = f"The time-varying covariate {shown(name)}"
        if values.std() <= 1e-13 * abs(values.mean()):
            raise InputError(f"{subject} is constant for everyone analysed. Leave it out of --time-varying.")
        values = _standardised(values)
        within_time = values - (np.bincount(at_time, values) / np.bincount(at_time))[at_time]
        # Where most times occur once, anything would seem to be a function of time.
        if (2 * len(distinct) <= len(values) and within_time.var() < NEGLIGIBLE) or _explaining(trend, values):
            raise InputError(
                f"{subject} is only a function of time, so its effect cannot be told from growth. Leave it out of "
                "--time-varying, and choose the curve with --growth."
            )
        if explaining := _explaining(terms, values):
            others = ", ".join(dict.fromkeys(term_names[at] for at in explaining if at != 3))
            raise InputError(f"{subject} is collinear: it can be computed from {others}. Leave one out.")
        terms, term_names = np.column_stack([terms, values]), [*term_names, shown(name)]


def _standardised(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def _explaining(terms: Floats, values: Floats) -> list[int]:
    """The terms that add up to the values, if any do."""
    weights = np.linalg.lstsq(terms, values)[0]
    return np.flatnonzero(np.abs(weights) > 1e-4).tolist() if (values - terms @ weights).var() < NEGLIGIBLE else []
