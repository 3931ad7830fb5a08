"""Spotting missing-value codes that nobody declared. Taken for a score, one becomes a class."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.parameters import Floats

_NEAR_POWERS = [10**size - less for size in range(2, 10) for less in (0.01, 0.1, *range(1, 10))]
_REPEATED = [77, 88, *(int(str(digit) * size) for digit in range(1, 9) for size in range(3, 9))]
USUAL_CODES = np.round([9, *range(-9, 0), *(sign * code for code in _NEAR_POWERS + _REPEATED for sign in (1, -1))], 2)
SCALE_CODES = (7.0, 8.0)  # usual only beside a short rating scale
NO_ANSWER = re.compile(
    r"(?:don.?t|do not|doesn.?t|does not) (?:know|apply|remember)"
    r"|refus(?:ed|al)|missing|unknown|declined|skip(?:ped)?\b|inapplicable"
    r"|no (?:answer|response|data)|non.?response|prefer not|can.?t (?:say|choose)|^(?:n/?a|dk|iap|nap)$"
    r"|not (?:administered|applicable|answered|ascertained|asked|assessed|available|collected|done|known|measured"
    r"|recorded|reported|stated|tested|in universe)",
    re.IGNORECASE,
)
Limits = tuple[float | None, float | None]  # the nearest codes below and above that would stand out


def is_code(values: Floats, codes: Floats) -> NDArray[np.bool_]:
    """Allows for single precision, in which Stata stores 999.9 as 999.900024."""
    found = np.isin(values, codes)
    for code in codes[np.abs(codes) < 1e38]:
        if (single := float(np.float32(code))) != code:
            found |= values == single if code.is_integer() else np.abs(values - code) < 1e-7 * abs(code)
    return found


def _is_usual(values: Floats) -> NDArray[np.bool_]:
    return np.isin(values.astype(np.float32), USUAL_CODES.astype(np.float32))


@dataclass(frozen=True)
class _Spread:
    """Of the values that are taken to be real."""

    low: float
    high: float
    sample: Floats

    def stands_out(self, codes: Floats, may_be_negative: bool = False, spans: float = 3) -> NDArray[np.bool_]:
        """A one-digit code must lie so many `spans` of the range beyond it."""
        gap, span = np.maximum(self.low - codes, codes - self.high), self.high - self.low
        distance, deviation, size = np.abs(codes - self.sample.mean()), self.sample.std(), np.abs(codes)
        far = (gap > np.where(size < 10, spans, 0.5) * span) & (distance > 6 * deviation) & (gap > 2)
        far &= (size >= 99) | (len(self.sample) >= 20)
        if self.low < 0 or may_be_negative:
            return far
        clearly_negative = (codes < -9) | ((distance > 3 * deviation) & ((codes <= -7) | (gap > max(span / 4, 2))))
        return np.where(codes < 0, clearly_negative, far)


def undeclared_codes(values: Floats, low: float, high: float, may_be_scale: bool) -> tuple[list[float], float, float]:
    """The usual codes that lie far outside the other values, and those values' range."""
    if not _is_usual(np.array([low, high])).any() and high not in SCALE_CODES:
        return [], low, high
    values = values[~np.isnan(values)]
    if may_be_scale and (found := _beside_a_scale(values)):
        others = values[~np.isin(values, found)]
        return found, others.min(), others.max()
    usual = _is_usual(values)
    others, codes = values[~usual], np.unique(values[usual])
    if not len(others):
        return [], low, high
    spread = _Spread(others.min(), others.max(), others)
    # A run of small negative integers is a scale that goes below zero.
    may_be_negative = bool(((codes < 0) & (codes > -10)).sum() > 4)
    found = codes[spread.stands_out(codes, may_be_negative)].tolist()
    return sorted({*found, *(_spikes(values[usual], others) if may_be_scale else [])}), spread.low, spread.high


def _spikes(suspects: Floats, others: Floats) -> list[float]:
    """Codes that many values share, past a gap that a real tail would have spread into."""
    distinct = np.unique(others)
    if len(distinct) < 5:
        return []
    found: list[float] = []
    step = max(np.median(np.diff(distinct)), 1)
    for gaps in distinct[0] - suspects, suspects - distinct[-1]:
        beyond = gaps > 0
        if beyond.sum() >= 5 and (steps := gaps[beyond].min() / step) >= 3 and beyond.sum() * np.log10(steps) > 4:
            found += np.unique(suspects[beyond]).tolist()
    return found


def _beside_a_scale(values: Floats) -> list[float]:
    """Codes such as 9, past a gap at the end of an unbroken run such as 1 to 5. A count's tail thins out instead."""
    distinct, counts = np.unique(values, return_counts=True)
    runs = np.split(np.arange(len(distinct)), np.flatnonzero(np.diff(distinct) != 1) + 1)
    scale = max(runs, key=lambda run: counts[run].sum())
    outside = np.delete(distinct, scale)
    if len(scale) < 2 or not (_is_usual(outside) | np.isin(outside, SCALE_CODES)).all() or distinct[scale[0]] < -5:
        return []
    found: list[float] = []
    for end, beyond in (scale[0], np.arange(scale[0])[::-1]), (scale[-1], np.arange(scale[-1] + 1, len(distinct))):
        if len(beyond) and abs(distinct[end]) <= 7:
            n_empty, n_beyond = abs(distinct[beyond[0]] - distinct[end]) - 1, counts[beyond].sum()
            # The chance that a flat tail would put so many values on both sides of the gap, and none in it.
            unlikely = (counts[end] + n_beyond) * np.log(2 / (2 + n_empty)) < np.log(1e-5)
            if unlikely and (n_beyond >= 3 or n_empty >= 3):
                found += distinct[beyond].tolist()
    return sorted(found)


def code_limits(values: Floats, low: float, high: float, may_be_scale: bool) -> Limits:
    """Where codes begin, for judging new people however few. Unlike the range, it is nobody's own value."""
    sample = values[:: 1 + len(values) // 2000].ravel()
    if not len(sample := sample[~np.isnan(sample)]):
        return None, None
    codes = USUAL_CODES[_Spread(low, high, sample).stands_out(USUAL_CODES, spans=0.5 if may_be_scale else 3)].tolist()
    if may_be_scale and high - low < 8:
        near = [code for code in (*SCALE_CODES, 9.0, -1.0, -2.0, -3.0) if not low <= code <= high]
        codes += [code for code in near if _beside_a_scale(np.append(sample, code)) == [code]]
    below, above = [code for code in codes if code < low], [code for code in codes if code > high]
    return max(below, default=None), min(above, default=None)


def codes_past(values: Floats, limits: Limits) -> list[float]:
    below, above = -np.inf if limits[0] is None else limits[0], np.inf if limits[1] is None else limits[1]
    far = np.unique(values[(values <= below * (1 + 1e-7 * np.sign(below))) | (values >= above * (1 - 1e-7))])
    return far[_is_usual(far) | np.isin(far, SCALE_CODES)].tolist()


def labelled_codes(values: Floats, labels: Mapping[Any, str]) -> list[float]:
    """Values whose label says that there is no answer, or that alone have labels and stand apart from the rest."""
    distinct = np.unique(values[~np.isnan(values)])
    labelled, plain = distinct[(has_label := np.isin(distinct, [*filter(np.isreal, labels)]))], distinct[~has_label]
    apart = np.zeros(len(labelled), bool)
    if len(plain) > max(len(labelled), 2):
        # The labelled ends of a scale lie one step from the rest.
        apart = np.maximum(plain[0] - labelled, labelled - plain[-1]) > 1.5 * np.diff(plain).max()
    return [code for code, far in zip(labelled.tolist(), apart, strict=True) if far or NO_ANSWER.search(labels[code])]
