"""Covariates: numeric ones as they are, categorical ones as dummies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gmmenum.data.cells import Cells, is_numeric
from gmmenum.data.limits import MOST_COVARIATE_COLUMNS
from gmmenum.data.request import Request
from gmmenum.data.summary import Covariate
from gmmenum.data.table import as_typed, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.observations import Role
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
        name, labels = table.names[column], table.value_labels.get(table.names[column], {})
        if known is not None:
            has_levels = known[at].levels is not None
        else:
            labelled = bool(labels) and bool(table.cells[column].dropna().isin(labels).all())
            labelled |= isinstance(table.cells[column].dtype, pd.CategoricalDtype)
            has_levels = column in categorical or (column not in continuous and (labelled or is_text(cells, column)))
        levels = None
        if has_levels:
            levels, values[:, at] = read_levels(
                cells, column, column in categorical, known[at].levels if known else None
            )
        else:
            values[:, at] = cells.numbers(column, remedy="; if the column holds categories, name it in --categorical")
            cells.check_for_codes([column], values[:, at, None])
        role: Role = "both"
        if column not in named and (column in of_class) != (column in of_growth):
            role = "class" if column in of_class else "growth"
        covariates.append(Covariate(name, levels, known[at].role if known else role))
    return covariates, values


def is_text(cells: Cells, column: int) -> bool:
    """Numbers with a typo, a unit or a word for missing among them are not categories."""
    if is_numeric(cells.table.cells[column]):
        return False
    indices, texts = cells.texts(column)
    plain = texts.str.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?").to_numpy(bool)
    with_unit = texts.str.fullmatch(r"[-+−$€£]?\s?[\d.,]+\s?\D{0,6}").to_numpy(bool)
    return bool(len(texts) and plain[indices[indices >= 0]].mean() <= 0.5 and with_unit.sum() <= 10)


def read_levels(cells: Cells, column: int, as_given: bool, known: list[str] | None) -> tuple[list[str], Floats]:
    name = cells.table.names[column]
    indices, distinct = cells.texts(column)
    texts = distinct.tolist()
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
    labels = {as_typed(code): label for code, label in cells.table.value_labels.get(name, {}).items()}
    if len(set(labels.values())) == len(labels):
        texts = [labels.get(text, text) for text in texts]
    levels = known or [texts[i] for i in sorted(range(len(texts)), key=keys.__getitem__)]
    spellings: dict[str, str] = {}
    for at, text in enumerate(texts):
        place = cells.place(column, int((indices == at).argmax()))
        if text not in levels:
            raise InputError(f"{place}: {shown(text)} is not among the fitted levels, {', '.join(map(shown, levels))}.")
        if spellings.setdefault(fold(text), text) != text and not as_given:
            raise InputError(
                f"{place}: {shown(text)} differs from {shown(spellings[fold(text)])} only in letter case. Spell them "
                "alike, or name the column in --categorical if they are different categories."
            )
    return levels, np.array([*map(levels.index, texts), np.nan])[indices]


def drop_absent_levels(covariates: Sequence[Covariate], values: Floats) -> tuple[list[Covariate], Floats]:
    """Forget levels that only people outside the sample had."""
    kept, values = list(covariates), values.copy()
    for at, covariate in enumerate(covariates):
        if covariate.levels is not None:
            present, values[:, at] = np.unique(values[:, at], return_inverse=True)
            kept[at] = replace(covariate, levels=[covariate.levels[int(index)] for index in present])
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
