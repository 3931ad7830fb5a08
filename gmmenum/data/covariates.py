"""Covariates: numeric ones as they are, categorical ones as dummies."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gmmenum.data.cells import Cells
from gmmenum.data.limits import MOST_COVARIATE_COLUMNS
from gmmenum.data.remedies import CLOCK, DATE_LIKE, PLAIN_NUMBER, WITH_UNIT
from gmmenum.data.request import Request
from gmmenum.data.summary import Covariate
from gmmenum.data.table import as_typed, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.observations import Indices, Role
from gmmenum.model.parameters import Floats


def read_covariates(
    cells: Cells, request: Request, known: Sequence[Covariate] | None
) -> tuple[list[Covariate], Floats]:
    """The covariates, and their values (rows, covariates): a number or a level's index, NaN where missing.

    `known` covariates come from an earlier analysis, whose coding is kept.
    """
    table = cells.table
    categorical = [table.find(name, "--categorical") for name in request.categorical]
    continuous = [table.find(name, "--continuous") for name in request.continuous]
    if both := set(categorical) & set(continuous):
        raise InputError(f"{shown(table.names[both.pop()])} is in both --categorical and --continuous. Choose one.")
    named = [table.find(name, "--covariate") for name in request.covariates]
    of_class = [table.find(name, "--class-covariate") for name in request.class_covariates]
    of_growth = [table.find(name, "--growth-covariate") for name in request.growth_covariates]
    columns = list(dict.fromkeys([*named, *of_class, *of_growth, *categorical, *continuous]))
    _check_width(len(columns))
    covariates, values = [], np.empty((len(table.cells), len(columns)))
    for at, column in enumerate(columns):
        has_levels = known[at].levels is not None if known else column in categorical
        if not known and not has_levels and column not in continuous:
            has_levels = _is_labelled(cells, column) or is_text(cells, column)
        levels = None
        if has_levels:
            levels, values[:, at] = read_levels(cells, column, column in categorical, known[at] if known else None)
        else:
            values[:, at] = cells.numbers(column, remedy="; if the column holds categories, name it in --categorical")
            cells.check_for_codes([column], values[:, at, None])
        role: Role = "both"
        if column not in named and (column in of_class) != (column in of_growth):
            role = "class" if column in of_class else "growth"
        covariates.append(Covariate(table.names[column], levels, known[at].role if known else role))
    return covariates, values


def _is_labelled(cells: Cells, column: int) -> bool:
    table, name = cells.table, cells.table.names[column]
    if name in table.value_labels and name not in table.scales:
        return bool(cells.texts(column)[1].isin(set(map(as_typed, table.value_labels[name]))).all())
    return isinstance(table.cells[column].dtype, pd.CategoricalDtype)


def is_text(cells: Cells, column: int) -> bool:
    """Dates, durations, and numbers with a typo, a unit or a word for missing among them are not categories."""
    if cells.table.cells[column].dtype.kind in "iufmM":
        return False
    indices, texts = cells.texts(column)
    plain = texts.str.fullmatch(f"{PLAIN_NUMBER}|{CLOCK}|(?:{DATE_LIKE}).*").to_numpy(bool)
    with_unit = texts.str.fullmatch(WITH_UNIT).to_numpy(bool)
    return bool(len(texts) and plain[indices[indices >= 0]].mean() <= 0.5 and with_unit.sum() <= 10)


def read_levels(cells: Cells, column: int, as_given: bool, known: Covariate | None) -> tuple[list[str], Floats]:
    """The levels, and each row's index among them. Levels that differ only in case are refused unless `as_given`."""
    name = cells.table.names[column]
    indices, distinct = cells.texts(column)
    texts = distinct.tolist()
    labels = {as_typed(code): label for code, label in cells.table.value_labels.get(name, {}).items()}
    named = [labels.get(text, text) for text in texts] if len(set(labels.values())) == len(labels) else texts
    if known:
        return known.levels or [], _as_known(cells, column, indices, named, known)
    if len(texts) > MOST_COVARIATE_COLUMNS + 1:
        raise InputError(
            f"The covariate {shown(name)} has {len(texts):,} different values, such as {shown(texts[0])}. As "
            f"categories they pass the limit of {MOST_COVARIATE_COLUMNS} covariate columns. Group them, or leave the "
            "column out."
        )
    numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float)
    cells.check_labels_for_codes(column, indices, distinct)
    kind = cells.table.cells[column].dtype
    ordered = [as_typed(each).strip() for each in kind.categories] if isinstance(kind, pd.CategoricalDtype) else []
    keys = [
        (ordered.index(text) if text in ordered else 0, np.nan_to_num(number, nan=np.inf), fold(text), text)
        for text, number in zip(texts, numbers, strict=True)
    ]
    levels = [named[i] for i in sorted(range(len(texts)), key=keys.__getitem__)]
    spellings: dict[str, str] = {}
    for at, text in enumerate(named):
        if spellings.setdefault(fold(text), text) != text and not as_given:
            raise InputError(
                f"{cells.place(column, int((indices == at).argmax()))}: {shown(text)} differs from "
                f"{shown(spellings[fold(text)])} only in letter case. Spell them alike, "
                "or name the column in --categorical if they are different categories."
            )
    return levels, np.array([*map(levels.index, named), np.nan])[indices]


def _as_known(cells: Cells, column: int, indices: Indices, texts: list[str], known: Covariate) -> Floats:
    """Missing for a level that the analysis met but has no estimate for."""
    levels, found = [*(known.levels or []), *known.unused_levels], []
    for at, text in enumerate(texts):
        matches = [text] if text in levels else [level for level in levels if _meaning(level) == _meaning(text)]
        if len(matches) != 1:
            raise InputError(
                f"{cells.place(column, int((indices == at).argmax()))}: {shown(text)} is not among the fitted levels, "
                f"{', '.join(map(shown, known.levels or []))}. Correct the cell, or declare it missing with --missing."
            )
        found.append(np.nan if matches[0] in known.unused_levels else levels.index(matches[0]))
    return np.array([*found, np.nan])[indices]


def _meaning(text: str) -> str | float:
    """A few rows that hold only 01 or TRUE are parsed as 1 or True."""
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else fold(text)


def drop_absent_levels(covariates: Sequence[Covariate], values: Floats) -> tuple[list[Covariate], Floats]:
    """Set aside levels that only people outside the sample had."""
    kept, values = list(covariates), values.copy()
    for at, covariate in enumerate(covariates):
        if covariate.levels is not None:
            present, values[:, at] = np.unique(values[:, at], return_inverse=True)
            levels = [covariate.levels[int(index)] for index in present]
            unused = [level for level in covariate.levels if level not in levels]
            kept[at] = replace(covariate, levels=levels, unused_levels=unused)
    return kept, values


def dummy_coded(covariates: Sequence[Covariate], values: Floats) -> Floats:
    _check_width(sum(len(covariate.columns) for covariate in covariates))
    blocks = [
        column[:, None] if covariate.levels is None else column[:, None] == np.arange(1, len(covariate.levels))
        for covariate, column in zip(covariates, values.T, strict=True)
    ]
    return np.hstack([np.empty((len(values), 0)), *blocks])


def _check_width(n_columns: int) -> None:
    if n_columns > MOST_COVARIATE_COLUMNS:
        raise InputError(
            f"The covariates make {n_columns:,} columns, and the limit is {MOST_COVARIATE_COLUMNS}. Use fewer."
        )
