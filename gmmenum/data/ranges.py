"""Ranges such as y1..y5, and the times of waves."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gmmenum.data.limits import MOST_WAVES
from gmmenum.data.table import Table, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

MOST_NAMES = 100_000


def _numbering(names: Sequence[str]) -> tuple[str, list[str], str] | None:
    """If the names differ in one number only: the text before it, the numbers, and the text after."""
    parts = [re.split(r"(\d{1,15}(?:\.\d{1,15})?)", name) for name in names]
    if len(set(map(len, parts))) > 1:
        return None
    differing = [i for i, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if len(differing) != 1 or differing[0] % 2 == 0:
        return None
    (at,) = differing
    return "".join(parts[0][:at]), [each[at] for each in parts], "".join(parts[0][at + 1 :])


def expand_names(items: Sequence[str]) -> list[str]:
    """The names in a --names list."""
    names = []
    for item in items:
        ends = [end.strip() for end in item.split("..")]
        numbering = _numbering(ends) if len(ends) == 2 else None
        if len(ends) == 1:
            names += item.split()
        elif numbering and "." not in "".join(numbering[1]):
            before, (first, last), after = numbering
            if not 0 < int(last) - int(first) < MOST_NAMES - len(names):
                raise InputError(f"The range {shown(item)} in --names must rise, and hold under {MOST_NAMES:,} names.")
            names += [f"{before}{number:0{len(first)}}{after}" for number in range(int(first), int(last) + 1)]
        else:
            raise InputError(
                f"The range {shown(item)} in --names needs two names that differ in a number, such as y1..y5."
            )
    return names


def wave_columns(table: Table, items: Sequence[str]) -> list[int]:
    columns = [column for item in items for column in _columns(table, item)]
    if len(columns) > MOST_WAVES:
        raise InputError(f"--waves names {len(columns):,} columns, and the limit is {MOST_WAVES} waves.")
    if repeated := [column for i, column in enumerate(columns) if column in columns[:i]]:
        raise InputError(f"--waves names {shown(table.names[repeated[0]])} twice. Name each wave once.")
    if len(columns) < 3:
        raise InputError(
            f"A growth model needs 3 or more waves, and --waves names {len(columns)}. "
            "If the file is long, with one row per visit, use --outcome, --time and --id in place of --waves."
        )
    return columns


def _columns(table: Table, item: str) -> list[int]:
    ends = [end.strip() for end in item.split("..")]
    if table.has(item) or len(ends) != 2:
        return [table.find(item, "--waves")]
    numbering = _numbering([fold(end) for end in ends])
    if numbering and not table.has(ends[1]) and float(numbering[1][1]) - float(numbering[1][0]) >= MOST_WAVES:
        raise InputError(f"The range {shown(item)} in --waves runs past the limit of {MOST_WAVES} waves.")
    first, last = (table.find(end, "--waves") for end in ends)
    columns = list(range(first, last + 1))
    if numbering:
        before, (low, high), after = numbering
        pattern = re.compile(rf"{re.escape(before)}(\d{{1,15}}(?:\.\d{{1,15}})?){re.escape(after)}")
        matches = [(float(match[1]), name) for name in table.names if (match := pattern.fullmatch(fold(name)))]
        named = [table.find(name, "--waves") for number, name in sorted(matches) if float(low) <= number <= float(high)]
        # Numbered names may lie among other columns; with none in between, the range means first to last.
        if len(named) != 2 or float(high) - float(low) == 1 or len(columns) < 2:
            columns = named
    if not columns:
        raise InputError(f"The range {shown(item)} in --waves runs backwards. Put the first wave first.")
    return columns


def wave_times(names: Sequence[str], given: Sequence[str]) -> Floats:
    if not given:
        numbering = _numbering([fold(name) for name in names])
        numbers = np.array(numbering[1] if numbering else range(len(names)), float)
        if np.ptp(np.diff(numbers)) > 1e-9:
            spaced, counted = (",".join(f"{t:g}" for t in each) for each in (numbers, range(len(names))))
            raise InputError(
                f"The numbers in the names {', '.join(names)} are unevenly spaced, so time is ambiguous. "
                f"Add --times {spaced} if they are the times, or --times {counted} if the waves are evenly spaced."
            )
        return np.arange(len(names), dtype=float)
    times = [time for item in given for time in _times(item)]
    if len(times) != len(names):
        raise InputError(
            f"--times gives {len(times)} times for {len(names)} waves. Give one for each of {', '.join(names)}."
        )
    if any(late - early < 1e-9 * max(abs(late), abs(early), 1e-9) for early, late in pairwise(times)):
        raise InputError(f"--times must rise from wave to wave, and {shown(','.join(given))} does not.")
    return np.array(times)


def _times(item: str) -> list[float]:
    try:
        if ".." in item:
            first, last = map(int, item.split(".."))
            times = [float(time) for time in range(first, min(last, first + MOST_WAVES) + 1)]
        else:
            times = [float(item)]
        if all(abs(time) < 1e15 for time in times):
            return times
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f"--times holds {shown(item)}, which is not a usable number. Write, for example, --times 0,1,2.5,4."
    )
