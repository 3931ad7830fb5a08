"""The files of SPSS, Stata and SAS."""

import io
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gmmenum.data.frames import from_frame
from gmmenum.data.limits import check_rows
from gmmenum.data.request import Request
from gmmenum.data.table import Table

DAY = 86400
# A display format's pattern, the seconds in its unit, and its day 0; a duration has none.
SAS_TIMES = [
    (r"DATETIME|DATEAMPM|[EB]8601DT|IS8601DT", 1, "1960-01-01"),
    (r"DATE|DDMMYY|MMDDYY|YYMMDD|MONYY|WEEKDAT|WORDDAT|[EB]8601DA|IS8601DA", DAY, "1960-01-01"),
    (r"TIME|HHMM|MMSS", 1, None),
]
TIMES: dict[str, Sequence[tuple[str, float, str | None]]] = {
    "sav": [(r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR", 1, "1582-10-14"), (r"[DM]?TIME", 1, None)],
    "dta": [(r"%-?t[cC]", 0.001, "1960-01-01"), (r"%-?t?d", DAY, "1960-01-01")],
    "sas7bdat": SAS_TIMES,
    "xport": SAS_TIMES,
}


def read_package(raw: bytes, format: str, request: Request) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{format}")
    n_rows = read(io.BytesIO(raw), metadataonly=True, encoding=request.encoding)[1].number_rows
    check_rows(n_rows or 0, request.is_long)
    # pyreadstat's own conversion wraps durations at 24 hours, and fails on a wild date in any column.
    frame, about = read(io.BytesIO(raw), disable_datetime_conversion=True, encoding=request.encoding)
    for name, display in about.original_variable_types.items():
        kinds = [(unit, origin) for pattern, unit, origin in TIMES[format] if re.match(pattern, display or "")]
        if kinds and frame[name].dtype.kind in "iuf":
            seconds = np.clip(frame[name].to_numpy(float) * kinds[0][0], -1e14, 1e14)
            elapsed = (seconds * 1000).round().astype("timedelta64[ms]")
            frame[name] = pd.Series(np.datetime64(kinds[0][1]) + elapsed if kinds[0][1] else elapsed)
        elif about.readstat_variable_types[name] == "float":
            frame[name] = frame[name].astype(np.float32)
    table = from_frame(frame)
    table.value_labels = about.variable_value_labels
    table.scales = {name for name, measure in about.variable_measure.items() if measure == "scale"}
    return table
