"""The people to analyse, with posteriors from a fitted solution or from columns of the file."""

from dataclasses import dataclass, replace

import numpy as np

from gmmenum.data.cells import Cells
from gmmenum.data.people import Mask, People, read_people
from gmmenum.data.ranges import expand_names
from gmmenum.data.request import Request
from gmmenum.data.stray_rows import check_marked_rows
from gmmenum.data.survey import check_design, read_survey
from gmmenum.data.table import Table, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats
from gmmenum.threestep.question import Question
from gmmenum.threestep.survey import Survey
from gmmenum.threestep.variables import Variable, read_variables

ROUNDING = 0.0051  # of a probability saved with two decimals


@dataclass(frozen=True)
class Sample:
    posteriors: Floats  # (N, K)
    survey: Survey
    variables: dict[str, list[Variable]]  # by the option that names them
    left_out: dict[str, int]  # people without a class, by reason
    notes: list[str]


def saved_sample(table: Table, request: Request, question: Question) -> Sample:
    """`request.waves` names the posteriors. Rows that share an ID are one person."""
    columns = _posterior_columns(table, request.waves)
    check_marked_rows(table, None, False)
    cells, people = Cells(table, request.missing), _people(table, request, columns)
    remedy = "Give each person the same posteriors on all of their rows, or check --id."
    by_row = _probabilities(cells, columns)
    posteriors = np.column_stack(
        [people.own(each, cells, at, "probability", remedy) for at, each in zip(columns, by_row.T, strict=True)]
    )
    design, used, left_out = read_survey(cells, request, people), np.ones(people.count, bool), {}
    for reason, which in {"no posteriors": np.isnan(posteriors[:, 0]), **design.unusable}.items():
        if count := int((used & which).sum()):
            left_out[reason], used = count, used & ~which
    if not used.any():
        raise InputError(f"Nobody can be analysed: everyone has {' or '.join(left_out)}. Check those columns.")
    weights, clusters, strata = design.among(used)
    check_design(clusters, strata)
    variables = read_variables(cells, question, people, used)
    survey = Survey.of(int(used.sum()), weights, clusters, strata)
    return Sample(posteriors[used], survey, variables, left_out, cells.notes[:3])


def _posterior_columns(table: Table, items: tuple[str, ...]) -> list[int]:
    try:
        names = [name for item in items for name in ([item] if table.has(item) else expand_names([item]))]
    except InputError as error:
        raise InputError(str(error).replace("--names", "--posteriors")) from None
    columns = [table.find(name, "--posteriors") for name in names]
    if len(set(columns)) < max(len(columns), 2):
        raise InputError("--posteriors needs one column for each class, two or more and each once, such as p1..p4.")
    return columns


def _people(table: Table, request: Request, columns: list[int]) -> People:
    if request.id:
        return read_people(table, replace(request, waves=(), outcome=request.id, time=request.id), [])
    if table.has("id"):
        # A long file taken for a wide one would count each person several times, and shrink every standard error.
        ids = table.cells[[table.find("id", "--id"), *columns]].dropna()
        if 0 < ids.duplicated().sum() == ids.iloc[:, 0].duplicated().sum():
            raise InputError("Rows with the same id have the same posteriors. If they are one person's, add --id id.")
    return People(len(table.cells), "row", table.cells.index.to_numpy)


def _probabilities(cells: Cells, columns: list[int]) -> Floats:
    values = np.column_stack([cells.numbers(column) for column in columns])
    if len(wrong := np.argwhere((values < 0) | (values > 1 + 1e-9))):
        row, at = wrong[0]
        raise InputError(
            f"{cells.place(columns[at], row)}: {values[row, at]:g} is not a probability. Check --posteriors, or "
            "declare the value with --missing."
        )
    blank: Mask = np.isnan(values)
    if len(wrong := np.argwhere(blank & ~blank.all(axis=1, keepdims=True))):
        raise InputError(
            f"{cells.place(columns[wrong[0, 1]], wrong[0, 0])}: the probability is missing, though the row has "
            "others. Fill it in, and see that --missing does not name 0 or 1 for every column."
        )
    totals = values.sum(axis=1, keepdims=True)
    if len(rows := np.flatnonzero(np.abs(totals - 1) > ROUNDING * len(columns))):
        names = " to ".join(shown(cells.table.names[column]) for column in (columns[0], columns[-1]))
        raise InputError(
            f"In row {cells.table.cells.index[rows[0]]}, {names} add up to {totals[rows[0], 0]:.3g} and not to 1. "
            "Name every class's column in --posteriors."
        )
    return values / totals
