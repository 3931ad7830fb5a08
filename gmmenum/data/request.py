"""Which columns of a table to analyse, and how to read them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from gmmenum.data.table import as_typed, shown
from gmmenum.errors import InputError

DAYS_PER_UNIT = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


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
    class_covariates: tuple[str, ...] = ()
    growth_covariates: tuple[str, ...] = ()
    time_varying: tuple[str, ...] = ()  # a comma list for each use of the option
    weight: str | None = None
    cluster: str | None = None
    strata: str | None = None
    exclude: tuple[str, ...] = ()
    time_unit: str | None = None
    encoding: str | None = None

    @classmethod
    def from_arguments(cls, **arguments: object) -> "Request":
        """From the many forms that Python's callers may give."""
        defaults = {each.name: each.default for each in fields(cls)}
        tidy: dict[str, Any] = {
            name: _single(name, value) if defaults[name] is None else _LISTS.get(name, _items)(name, value)
            for name, value in arguments.items()
            if value is not None
        }
        if tidy.get("time_unit"):
            tidy["time_unit"] = tidy["time_unit"].lower().removesuffix("s") + "s"
        return cls(**tidy)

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
        if self.time_unit and self.time_unit not in DAYS_PER_UNIT:
            raise InputError(f"--time-unit cannot be {shown(self.time_unit)}. Choose from {', '.join(DAYS_PER_UNIT)}.")

    @property
    def is_long(self) -> bool:
        return not self.waves

    @property
    def wave_ends(self) -> set[str]:
        """The names in --waves, with each range's two ends."""
        return {end for item in self.waves for end in (*item.split(".."), *item.split("-"))}

    @property
    def mentioned(self) -> set[str]:
        """Column names that the header should hold."""
        covariates = (*self.covariates, *self.class_covariates, *self.growth_covariates, *self.categorical)
        others = (self.outcome, self.time, self.id, *self.continuous, self.weight, self.cluster, self.strata)
        return {name for name in (*self.wave_ends, *covariates, *others) if name}

    @property
    def command_words(self) -> list[str]:
        """The options of `gmmenum fit` that make this request."""
        words = []
        for name, value in asdict(self).items():
            option = "--" + name.replace("covariates", "covariate").replace("_", "-")
            uses = value if name == "time_varying" else [",".join(value) if isinstance(value, tuple) else value]
            words += [word for use in uses if use for word in (option, use)]
        return words


def encodable(text: str) -> str:
    """Bytes of a command line that are not UTF-8 cannot be written to JSON."""
    return text.encode(errors="replace").decode()


def _single(name: str, value: object) -> str:
    if not isinstance(value, str | Real):
        raise InputError(f"{name} takes a single name or value, not {shown(value)}.")
    return encodable(str(value))


def _sequence(value: object) -> list[object]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


def _items(name: str, value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else _sequence(value)
    if any(not isinstance(item, str | Real) for item in items):
        raise InputError(f"{name} takes a list of names or numbers, or comma-separated text, not {shown(value)}.")
    return tuple(map(encodable, split_list(items)))


def _in_order(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, set | frozenset):
        raise InputError(f"The order of {name} matters, and a set has none. Give a list.")
    return _items(name, value)


def _labels(name: str, value: object) -> tuple[str, ...]:
    return _items(name, value) if isinstance(value, str) else split_list(map(as_typed, _sequence(value)))


def _codes(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, Mapping):
        return _items(name, value)
    return tuple(f"{column}={code}" for column, codes in value.items() for code in _items(name, codes))


def _groups(name: str, value: object) -> tuple[str, ...]:
    return tuple(",".join(items) for group in _sequence(value) if (items := _in_order(name, group)))


_LISTS = {"exclude": _labels, "missing": _codes, "time_varying": _groups}
_LISTS |= dict.fromkeys(("waves", "times", "names"), _in_order)
