"""Which columns of a table to analyse, and how to read them."""

from collections.abc import Iterable
from dataclasses import dataclass

from gmmenum.errors import InputError


def split_list(value: object) -> tuple[str, ...]:
    """The items of a comma list, of a sequence, or a single value."""
    if isinstance(value, str):
        value = value.split(",")
    items = value if isinstance(value, Iterable) else () if value is None else [value]
    return tuple(text for item in items if (text := str(item).strip()))


@dataclass(frozen=True)
class Request:
    waves: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    outcome: str | None = None
    time: str | None = None
    id: str | None = None
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    continuous: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.waves and (self.outcome or self.time):
            raise InputError(
                "Give --waves for one row per person, or --outcome and --time for one row per visit; not both."
            )
        if not self.waves and not (self.outcome and self.time and self.id):
            raise InputError(
                "Name the repeated measures: --waves y1..y5 for one row per person, "
                "or all of --outcome, --time and --id for one row per visit."
            )
        if self.times and not self.waves:
            raise InputError(
                "--times goes with --waves. With one row per visit, the times come from the --time column."
            )

    @property
    def is_long(self) -> bool:
        return not self.waves

    @property
    def mentioned(self) -> set[str]:
        """Column names that the header should hold."""
        ends = [end for item in self.waves for end in (*item.split(".."), *item.split("-"))]
        return {name for name in (*ends, self.outcome, self.time, self.id, *self.covariates) if name}
