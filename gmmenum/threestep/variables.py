"""The variables that are related to the classes: one value for each person analysed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gmmenum.data.cells import Cells
from gmmenum.data.checks import check_covariates
from gmmenum.data.covariates import drop_absent_levels, dummy_coded, read_covariates
from gmmenum.data.people import Mask, People
from gmmenum.data.request import Request
from gmmenum.data.summary import Covariate
from gmmenum.data.table import as_typed, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats
from gmmenum.threestep.question import Question


@dataclass(frozen=True)
class Variable:
    name: str
    values: Floats  # (N,): a number or a level's index, NaN where missing
    levels: list[str] | None = None
    is_continuous: bool = False  # by the user's word

    @property
    def seen(self) -> Mask:
        return ~np.isnan(self.values)

    def among(self, present: Mask) -> "Variable":
        """For people who all have it, with only their levels. Numbers with two values become two levels."""
        values = self.values[present]
        if self.levels is not None:
            (coding,), indices = drop_absent_levels([Covariate(self.name, self.levels)], values[:, None])
            return Variable(self.name, indices[:, 0], coding.levels)
        low, high = values.min(), values.max()
        if low < high and not self.is_continuous and ((values == low) | (values == high)).all():
            return Variable(self.name, (values == high).astype(float), [as_typed(low), as_typed(high)])
        return Variable(self.name, values)


@contextmanager
def _worded_for(option: str) -> Iterator[None]:
    """The readers and checks speak of the growth model's covariates."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace("--covariate", option).replace("The covariate ", "The variable ")) from None


def read_variables(cells: Cells, question: Question, people: People, used: Mask) -> dict[str, list[Variable]]:
    """By the option that names them."""
    table, found = cells.table, dict[int, Variable]()
    columns = {
        option: list(dict.fromkeys(table.find(name, option) for name in names))
        for option, names in question.by_option.items()
    }
    kinds = {"categorical": question.categorical, "continuous": question.continuous}
    declared = {kind: {table.find(name, f"--{kind}") for name in names} for kind, names in kinds.items()}
    if stray := sorted(set().union(*declared.values()).difference(*columns.values())):
        raise InputError(
            f"{shown(table.names[stray[0]])} is in --categorical or --continuous, but has no role. Name it in "
            "--predictor, --distal, --control or --describe too."
        )
    for option, column in ((option, column) for option, each in columns.items() for column in each):
        if column in found:
            continue
        name = (table.names[column],)
        categorical, continuous = (name * (column in each) for each in declared.values())
        with _worded_for(option):
            request = Request(name, covariates=name, categorical=categorical, continuous=continuous)
            (coding,), values = read_covariates(cells, request, None)
        remedy = "Give each person one value, on any or all of their rows."
        own = people.own(values[:, 0], cells, column, "value", remedy)[used]
        if np.isnan(own).all():
            raise InputError(f"{shown(coding.name)} is empty for everyone analysed. Leave it out of {option}.")
        found[column] = Variable(coding.name, own, coding.levels, bool(continuous))
    return {option: [found[column] for column in each] for option, each in columns.items()}


def having_all(variables: Sequence[Variable]) -> Mask:
    present: Mask = np.logical_and.reduce([each.seen for each in variables])
    if not present.any():
        names = ", ".join(shown(each.name) for each in variables)
        raise InputError(f"Nobody has all of {names}. Leave out the one that is most often missing.")
    return present


def coded(variables: Sequence[Variable], present: Mask, option: str) -> tuple[list[Covariate], Floats]:
    """Their coding among these people, and their columns, with dummies for categories."""
    values = np.column_stack([np.empty((present.sum(), 0)), *(each.values[present] for each in variables)])
    codings, values = drop_absent_levels([Covariate(each.name, each.levels) for each in variables], values)
    with _worded_for(option):
        columns = dummy_coded(codings, values)
        check_covariates(codings, values, columns)
    return codings, columns


def standardised(columns: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """With the means and SDs that were taken out."""
    means = weights @ columns / weights.sum()
    sds = np.sqrt(weights @ (columns - means) ** 2 / weights.sum())
    return (columns - means) / sds, means, sds
