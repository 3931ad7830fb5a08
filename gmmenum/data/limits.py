"""Limits on input, far above real use."""

from gmmenum.errors import InputError

MOST_PEOPLE = 2_000_000
MOST_LONG_ROWS = 20_000_000
MOST_WAVES = 200
MOST_COVARIATE_COLUMNS = 100
MOST_FILE_BYTES = 2_000_000_000
LARGEST_VALUE = 1e30


def check_rows(n_rows: int, is_long: bool) -> None:
    most, unit = (MOST_LONG_ROWS, "rows") if is_long else (MOST_PEOPLE, "people")
    if n_rows > most:
        raise InputError(f"The data have more than {most:,} {unit}, which is the limit. Analyse a random sample.")
