"""The options that say which data to analyse, which `fit` and `compare` share."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gmmenum.cli.shared import Missing, Names, Sheet, joined
from gmmenum.cli.shared import option as any_option

option = partial(any_option, group="Data")


def _declaration(
    file: Annotated[
        Path,
        Argument(help="CSV or other text, Excel, SPSS, Stata, SAS or Parquet; - is standard input.", allow_dash=True),
    ],
    waves: Annotated[list[str] | None, option("The repeated measures: y1..y5, or a comma list.", "LIST")] = None,
    times: Annotated[
        str | None,
        option("One time for each wave, or columns of each person's own: age1..age5. Default: 0,1,2,...", "LIST"),
    ] = None,
    outcome: Annotated[
        str | None, option("Long format, in place of --waves: the measure.", "NAME", "--outcome")
    ] = None,
    time: Annotated[str | None, option("Long format: each visit's time, age or date.", "NAME", "--time")] = None,
    id: Annotated[
        str | None, option("The person's ID. Long format needs it; wide rows get it as a label.", "NAME", "--id")
    ] = None,
    time_unit: Annotated[
        str | None, option("For dates: hours, days, weeks, months or years since each person's first.", "UNIT")
    ] = None,
    covariate: Annotated[list[str] | None, option("Covariates. Text columns are dummy-coded.", "LIST")] = None,
    class_covariate: Annotated[list[str] | None, option("Covariates that predict only class.", "LIST")] = None,
    growth_covariate: Annotated[list[str] | None, option("Covariates that predict only growth.", "LIST")] = None,
    time_varying: Annotated[
        list[str] | None,
        option("A covariate with one column for each wave, or one in long format. Repeat it for several.", "LIST"),
    ] = None,
    categorical: Annotated[list[str] | None, option("Covariates whose numbers stand for categories.", "LIST")] = None,
    continuous: Annotated[
        list[str] | None, option("Covariates to keep as numbers despite value labels.", "LIST")
    ] = None,
    center: Annotated[bool, Option(help="Centre the covariates, dummies too.", rich_help_panel="Data")] = True,
    weight: Annotated[str | None, option("Each person's sampling weight.", "NAME", "--weight")] = None,
    cluster: Annotated[str | None, option("Each person's sampling cluster.", "NAME", "--cluster")] = None,
    strata: Annotated[str | None, option("Each person's sampling stratum.", "NAME", "--strata")] = None,
    exclude: Annotated[list[str] | None, option("People to leave out, by ID or else by row number.", "LIST")] = None,
    missing: Missing = None,
    names: Names = None,
    sheet: Sheet = None,
    encoding: Annotated[
        str | None, option("For text that is not UTF-8, UTF-16 or Windows-1252: cp1251, gbk, ...", "NAME")
    ] = None,
) -> None:
    """Only its signature is used."""


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """They reach the command's `**data`."""
    own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
    command.__signature__ = inspect.Signature([*inspect.signature(_declaration).parameters.values(), *own])  # type: ignore[attr-defined]
    command.__annotations__ |= _declaration.__annotations__
    return command


def data_arguments(data: dict[str, Any]) -> dict[str, Any]:
    """As the Python functions take them."""
    names = {name: name + "s" * name.endswith("covariate") for name in data} | {"file": "data"}
    lists = {name for name, value in data.items() if isinstance(value, list)} - {"time_varying"}
    return {names[name]: joined(value) if name in lists else value for name, value in data.items()}
