"""Ranges such as y1..y5, and the times of waves."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

import numpy as np

from gmmenum.data.limits import MOST_WAVES
from gmmenum.data.table import Table, fold, shown
from gmmenum.errors import InputError
from gmmenum.model.parameters import Floats

MOST_NAMES = 100_000
NUMBER = r"(\d{1,15}(?:\.\d{1,15})?)"


def _numbering(names: Sequence[str]) -> tuple[str, list[str], str] | None:
    """If the names differ in one number only: the text before it, the numbers, and the text after."""
    parts = [re.split(NUMBER, name) for name in names]
    if len(set(map(len, parts))) > 1:
        return None
    differing = [i for i, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if len(differing) != 1 or differing[0] % 2 == 0:
        return None
    (at,) = differing
    return "".join(parts[0][:at]), [each[at] for each in parts], "".join(parts[0][at + 1 :])


def _ends(item: str) -> list[str]:
    """A range's two names, or just the item. Mplus's y1-y5 is a range too."""
    halves = item.split("-")
    return halves if len(halves) == 2 and _numbering(halves) else [end.strip() for end in item.split("..")]


def expand_names(items: Sequence[str]) -> list[str]:
    """The names in a --names list."""
    names = []
    for item in (word for each in items for word in re.sub(r"\s*\.\.\s*", "..", each).split()):
        ends = _ends(item)
        numbering = _numbering(ends) if len(ends) == 2 else None
        if len(ends) == 1:
            names.append(item)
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
    columns = [column for item in items for column in _columns(table, item, "--waves")]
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


def columns_by_wave(table: Table, items: Sequence[str], option: str, waves: Sequence[str]) -> list[int]:
    """The columns of a variable that was measured along with each wave."""
    columns = [column for item in items for column in _columns(table, item, option)]
    if len(columns) != len(waves):
        raise InputError(
            f"{option} {shown(','.join(items))} names {len(columns)} column{'s' * (len(columns) != 1)} for "
            f"{len(waves)} waves. Give one for each of {', '.join(waves)}."
        )
    return columns


def holds_numbers(items: Sequence[str]) -> bool:
    """Whether --times gives times, and not names of columns."""
    return not items or any(re.fullmatch(r"[-+\d.]+([eE][-+]?\d+)?", item.replace(" ", "")) for item in items)


def _columns(table: Table, item: str, option: str) -> list[int]:
    ends = _ends(item)
    if table.has(item) or len(ends) != 2:
        return [table.find(item, option)]
    numbering = _numbering([fold(end) for end in ends])
    if numbering and not table.has(ends[1]) and float(numbering[1][1]) - float(numbering[1][0]) >= MOST_WAVES:
        raise InputError(f"The range {shown(item)} in {option} runs past the limit of {MOST_WAVES} waves.")
    first, last = (table.find(end, option) for end in ends)
    columns = list(range(first, last + 1))
    if re.sub(r"\d+", "#", fold(ends[0])) == re.sub(r"\d+", "#", fold(ends[1])):
        # Another measure's columns may lie in between.
        stem = re.split(r"\d", fold(ends[0]))[0]
        columns = [column for column in columns if fold(table.names[column]).startswith(stem)]
    if numbering:
        before, (low, high), after = numbering
        pattern = re.compile(re.escape(before) + NUMBER + re.escape(after))
        matches = [(float(match[1]), name) for name in table.names if (match := pattern.fullmatch(fold(name)))]
        named = [table.find(name, option) for number, name in sorted(matches) if float(low) <= number <= float(high)]
        # Numbered names may lie among other columns; with none in between, the range means first to last.
        if len(named) != 2 or float(high) - float(low) == 1 or len(columns) < 2:
            columns = named
    if not columns:
        raise InputError(f"The range {shown(item)} in {option} runs backwards. Put the first wave first.")
    return columns


def wave_times(names: Sequence[str], given: Sequence[str]) -> Floats:
    if not given:
        _check_evenly_named(names)
        return np.arange(len(names), dtype=float)
    times = [time for item in given for time in _times(item)]
    if len(times) != len(names):
        raise InputError(
            f"--times gives {len(times)} times for {len(names)} waves. Give one for each of {', '.join(names)}."
        )
    if any(late - early < 1e-9 * max(abs(late), abs(early), 1e-9) for early, late in pairwise(times)):
        raise InputError(f"--times must rise from wave to wave, and {shown(','.join(given))} does not.")
    return np.array(times)


def _check_evenly_named(names: Sequence[str]) -> None:
    for numbers in zip_longest(*(re.findall(NUMBER, name) for name in names)):
        known = np.array([number for number in numbers if number], float)
        # A first wave without a number, such as baseline, stands for 0.
        times = np.array([numbers[0] or 0, *(number or np.nan for number in numbers[1:])], float)
        if (np.diff(known) == 1).all() or np.ptp(known) == 0 or np.ptp(np.diff(times)) < 1e-9:
            continue
        spaced = ",".join(f"{time:g}" for time in times) + " if they are the times"
        if not (np.diff(times) > 0).all():
            spaced = "with each wave's time"
        raise InputError(
            f"The numbers in the names {', '.join(names)} are unevenly spaced, so time is ambiguous. Add --times "
            f"{spaced}, or --times {','.join(map(str, range(len(names))))} if the waves are evenly spaced."
        )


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
