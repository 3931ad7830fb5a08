"""Whose each row is, and what the people are called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gmmenum.data.cells import MISSING_WORDS, Cells, check_for_errors
from gmmenum.data.limits import check_rows
from gmmenum.data.request import Request
from gmmenum.data.table import Table, as_typed, shown
from gmmenum.errors import InputError
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

Mask = NDArray[np.bool_]


@dataclass
class People:
    """Everyone in the input, before any is left out."""

    count: int
    id_name: str
    ids: Callable[[], NDArray[Any]]  # reading a million IDs as text is slow, and few runs need them
    id_column: int | None = None
    of_row: Indices | None = None  # None with one row per person
    notes: list[str] = field(default_factory=list)

    def rows(self, which: Mask) -> Mask:
        """The rows of these people."""
        return which if self.of_row is None else which[self.of_row]

    def having(self, rows: Mask) -> Mask:
        """The people who have any of these rows."""
        return rows if self.of_row is None else np.bincount(self.of_row[rows], minlength=self.count) > 0

    def own(self, values: Floats, cells: Cells, column: int, noun: str, remedy: str) -> Floats:
        """Each person's one value of a column, which need be on only one of their rows."""
        if self.of_row is None:
            return values
        own, given = np.full(self.count, np.nan), np.flatnonzero(~np.isnan(values))[::-1]
        own[self.of_row[given]] = values[given]
        if len(changed := given[own[self.of_row[given]] != values[given]]):
            person = shown(self.ids()[self.of_row[changed[-1]]])
            raise InputError(f"{cells.place(column, changed[-1])}: the {noun} changes within person {person}. {remedy}")
        return own

    def join_keys(self, table: Table) -> Callable[[], "pd.Series[Any]"]:
        """The IDs in the type that joins back to the data: a data frame's own, or whole numbers if they all are."""
        if table.source is None or self.id_column is None:
            return partial(_plain_keys, self.ids, self.id_name)
        rows = table.cells.index.to_numpy() - 1
        rows = rows if self.of_row is None else rows[np.unique(self.of_row, return_index=True)[1]]
        return table.source.iloc[rows, self.id_column].reset_index(drop=True).copy

    def named(self, labels: Sequence[str]) -> Mask:
        if not labels:
            return np.zeros(self.count, bool)
        ids = pd.Index(self.ids()).astype(str)
        if len(unknown := pd.Index(labels).difference(ids, sort=False)):
            kind = "row number" if self.id_name == "row" else f"value in column {shown(self.id_name)}"
            raise InputError(
                f"--exclude names {shown(unknown[0])}, which is nobody's label. Name people by their {kind}, such as "
                f"{shown(ids[0])}."
            )
        return ids.isin(labels)


def read_people(table: Table, request: Request, outcome_columns: list[int]) -> People:
    if request.is_long:
        return _from_visits(table, table.find(request.id or "", "--id"))
    rows = table.cells.index
    by_row = People(len(rows), "row", lambda: rows.to_numpy(copy=True))
    if not request.id and not table.has("id"):
        return by_row
    column = table.find(request.id or "id", "--id")
    name, values = table.names[column], table.column(column)
    read = partial(_typed_ids, table.reread, column, rows) if table.reread else partial(_texts, values)
    if not pd.Index(values).is_unique:
        ids = read()
        repeated = pd.Index(ids).duplicated() & ~_is_blank(ids)
        if repeated.any() and not request.id:
            # A column that merely happens to be called id may restart in each site; only a copied row is surely wrong.
            outcomes = table.cells[outcome_columns]
            repeated &= (outcomes.assign(id=ids).duplicated() & (outcomes.count(axis=1) >= 3)).to_numpy()
            if not repeated.any():
                by_row.notes.append(f"The column {shown(name)} has repeated values, so people are labelled by row.")
                return by_row
        if repeated.any():
            second = int(repeated.argmax())
            raise InputError(
                f"The ID {shown(ids[second])} is repeated in column {shown(name)}, rows "
                f"{rows[(ids == ids[second]).argmax()]} and {rows[second]}. Give each person one row. If the file is "
                "long, with one row per visit, use --outcome, --time and --id in place of --waves."
            )
    return People(len(rows), name, read, column)


def _from_visits(table: Table, column: int) -> People:
    texts, indices = _distinct_texts(table.column(column))
    if (blank := _is_blank(texts)[indices]).any():
        raise InputError(
            f"{table.place(column, int(blank.argmax()))}: the ID is missing. Give every row its person's ID."
        )
    # Trimming may make two IDs one.
    merged, ids = pd.factorize(texts[:-1])
    of_row = merged[indices]
    check_rows(len(ids), is_long=False)
    check_for_errors(table, column, of_row, ids)
    return People(len(ids), table.names[column], ids.copy, column, of_row)


def _texts(values: "pd.Series[Any]") -> NDArray[Any]:
    if values.dtype.kind in "iu" and not values.hasnans:
        return values.to_numpy()
    texts, indices = _distinct_texts(values)
    return texts[indices]


def _distinct_texts(values: "pd.Series[Any]") -> tuple[NDArray[Any], Indices]:
    """And each cell's index among them. The last stands for an empty cell."""
    indices, distinct = pd.factorize(values)
    texts = distinct.tolist() if distinct.inferred_type == "string" else map(as_typed, distinct)
    return np.array([*map(str.strip, texts), ""], object), indices


def _plain_keys(ids: Callable[[], NDArray[Any]], name: str) -> "pd.Series[Any]":
    keys = pd.Series(ids(), name=name)
    return keys.astype(np.int64) if keys.dtype.kind == "O" and keys.str.fullmatch("0|[1-9][0-9]{0,17}").all() else keys


def _typed_ids(reread: Callable[[list[int]], pd.DataFrame], column: int, rows: "pd.Index[Any]") -> NDArray[Any]:
    return _texts(reread([column])[column].loc[rows])


def _is_blank(ids: NDArray[Any]) -> Mask:
    return pd.Index(ids, dtype=object).isin(MISSING_WORDS)
