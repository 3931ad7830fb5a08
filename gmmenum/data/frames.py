"""Data frames: pandas, Polars and Parquet."""

import hashlib
from typing import Any

import pandas as pd

from gmmenum.data.limits import check_rows
from gmmenum.data.request import Request
from gmmenum.data.table import Table, as_typed


def from_frame(frame: pd.DataFrame, first_row: int = 1) -> Table:
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first_row, first_row + len(frame)), axis=0)
    return Table([as_typed(name).strip() for name in frame.columns], cells)


def from_users_frame(frame: pd.DataFrame) -> Table:
    whole = _with_named_index(frame)
    table = from_frame(whole)
    table.source = whole.set_axis(frame.index)
    table.sha256 = hashlib.sha256(pd.util.hash_pandas_object(table.cells.astype(str)).to_numpy().tobytes()).hexdigest()
    return table


def _with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    named = [at for at, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    return frame.reset_index(named, allow_duplicates=True) if named else frame


def from_arrow(source: Any) -> pd.DataFrame:
    import pyarrow as pa

    table = pa.table(source)
    for at, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            # Polars gives unsigned indices, which older versions of PyArrow cannot pass to pandas.
            column = table[at].cast(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))
            # Only pandas gives an order to unordered categories. Elsewhere it is that of the rows.
            if not field.type.ordered and not table.schema.pandas_metadata:
                column = column.to_pandas().astype(object).pipe(pa.array)
            table = table.set_column(at, field.name, column)
    frame: pd.DataFrame = table.to_pandas()
    return frame


def read_parquet(raw: bytes, request: Request) -> Table:
    from pyarrow import BufferReader, parquet

    file = parquet.ParquetFile(BufferReader(raw))
    check_rows(file.metadata.num_rows, request.is_long)
    return from_frame(_with_named_index(from_arrow(file.read())))
