"""Recognising a long table that was given as wide."""

import shlex

from gmmenum.data.cells import is_numeric
from gmmenum.data.table import Table, fold, shown

SAMPLE_ROWS = 100_000


def long_format_advice(table: Table, wave_names: set[str]) -> str | None:
    """With the options to use, as far as the columns show them."""
    cells, wanted = table.cells.head(SAMPLE_ROWS).iloc[:, :200], set(map(fold, wave_names))
    texts, columns = cells.astype(str), range(cells.shape[1])
    wave = next(
        (at for at in columns if not is_numeric(cells[at]) and wanted & set(map(fold, texts[at].unique()))), None
    )
    person = next((at for at, name in enumerate(table.names[:200]) if fold(name) == "id"), 0)
    if wave is None and (texts[person].duplicated().mean() <= 0.5 or any(map(table.has, wave_names))):
        return None
    changing = [
        at for at in columns if is_numeric(cells[at]) and (cells[at].groupby(texts[person]).nunique() > 1).any()
    ]
    # People share times more often than scores.
    changing.sort(key=lambda at: cells[at].nunique())
    time, outcome = (shlex.quote(table.names[at]) for at in changing) if len(changing) == 2 else ("NAME", "NAME")
    why = f"{shown(table.names[person])} repeats"
    if wave is not None:
        why = f"the waves' names are values in column {shown(table.names[wave])}"
    return (
        f"The columns in --waves are not there, and this looks like long format, with one row per visit: {why}. In "
        f"place of --waves, use --outcome {outcome} --time {time} --id {shlex.quote(table.names[person]) or 'NAME'}. "
        f"{table.listing}"
    )
