"""Where a table holds its visits. A wide row has a visit for each wave, and a long row has one."""

from dataclasses import dataclass

from gmmenum.data.long_format import long_format_advice
from gmmenum.data.ranges import columns_by_wave, holds_numbers, wave_columns, wave_times
from gmmenum.data.request import Request, split_list
from gmmenum.data.summary import Summary
from gmmenum.data.table import NoColumn, Table, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class Columns:
    outcomes: list[int]
    times: list[int]  # empty where there are `wave_times`
    wave_times: Floats | None
    time_varying: list[list[int]]

    def __contains__(self, column: int) -> bool:
        return any(column in each for each in (self.outcomes, self.times, *self.time_varying))


def find_columns(table: Table, request: Request, fitted: Summary | None) -> Columns:
    if request.is_long:
        return Columns(
            [table.find(request.outcome or "", "--outcome")],
            [table.find(request.time or "", "--time")],
            None,
            [[table.find(name, "--time-varying")] for use in request.time_varying for name in split_list(use)],
        )
    try:
        outcomes = wave_columns(table, request.waves)
    except NoColumn as error:
        raise InputError(long_format_advice(table, request.wave_ends) or str(error)) from None
    names = [table.names[column] for column in outcomes]
    if fitted and fitted.sources:
        varying = [[table.find(name, "--time-varying") for name in each] for each in fitted.sources.time_varying]
    else:
        varying = [each for use in request.time_varying for each in _variables(table, use, names)]
    if not holds_numbers(request.times):
        return Columns(outcomes, columns_by_wave(table, request.times, "--times", names), None, varying)
    if request.time_unit:
        raise InputError("--time-unit is for columns of dates. Name them in --times, or leave --time-unit out.")
    return Columns(outcomes, [], wave_times(names, request.times), varying)


def _variables(table: Table, use: str, waves: list[str]) -> list[list[int]]:
    """One use of --time-varying lists a variable's columns, or a whole range for each of several."""
    items = split_list(use)
    try:
        return [columns_by_wave(table, [item], "--time-varying", waves) for item in items]
    except InputError:
        return [columns_by_wave(table, items, "--time-varying", waves)]


def check_roles(table: Table, request: Request, columns: Columns, covariates: list[str]) -> None:
    """The design's columns may be covariates too, and a baseline time may be; the outcome may be nothing else."""
    others = [table.find(name, "--covariate") for name in covariates]
    others += [table.find(request.id, "--id")] if request.id else []
    design = [
        table.find(name, f"--{role}") for role in ("weight", "cluster", "strata") if (name := vars(request)[role])
    ]
    varying = [column for each in columns.time_varying for column in each]
    clash = [column for column in columns.outcomes if column in (*others, *design, *columns.times)]
    # In a wide file, an earlier wave may predict a later one, but no wave predicts itself.
    clash += [a for each in columns.time_varying for a, b in zip(each, columns.outcomes, strict=True) if a == b]
    if request.is_long:
        clash += [column for column in (*columns.times, *varying) if column in others]
    clash += [column for column in others if others.count(column) > 1]
    if clash:
        raise InputError(f"The column {shown(table.names[clash[0]])} is given two roles. Use it for only one.")
