"""Rows that are not people."""

from gmmenum.data.table import Table, fold, shown
from gmmenum.errors import InputError

SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "std", "stdev", "min", "max"}


def check_last_rows(table: Table) -> None:
    rows = table.cells
    for column in (column for column in rows.columns if rows[column].dtype.kind == "O"):
        for row, value in rows[column].tail(6).items():
            # A word that recurs is a category, such as average.
            if (
                isinstance(value, str)
                and fold(value).rstrip(":") in SUMMARY_WORDS
                and (rows[column] == value).sum() == 1
            ):
                raise InputError(f"Row {row}, marked {shown(value)}, looks like a summary and not a person. Remove it.")
