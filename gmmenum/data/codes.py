"""Spotting missing-value codes that nobody declared. Taken for a score, one becomes a class."""

import numpy as np

from gmmenum.model.parameters import Floats

_NEAR_POWERS = [10**size - less for size in range(2, 10) for less in (0.01, 0.1, *range(1, 10))]
_REPEATED = [77, 88, *(int(str(digit) * size) for digit in range(1, 9) for size in range(3, 9))]
USUAL_CODES = np.round([9, *range(-9, 0), *(sign * code for code in _NEAR_POWERS + _REPEATED for sign in (1, -1))], 2)


def undeclared_codes(values: Floats) -> tuple[list[float], float, float]:
    """The usual codes that lie far outside the other values, and those values' range."""
    low, high = np.fmin.reduce(values, axis=None, initial=np.inf), np.fmax.reduce(values, axis=None, initial=-np.inf)
    if not np.isin([low, high], USUAL_CODES).any():
        return [], low, high
    is_code = np.isin(values, USUAL_CODES)
    others, codes = values[~is_code & ~np.isnan(values)], np.unique(values[is_code])
    if not len(others):
        return [], low, high
    low, high, mean, deviation = others.min(), others.max(), others.mean(), others.std()
    # A run of small negative integers is a scale that goes below zero.
    never_negative = low >= 0 and ((codes < 0) & (codes > -10)).sum() <= 4

    def stands_out(code: float) -> bool:
        gap, distance, span = max(low - code, code - high), abs(code - mean), high - low
        if code < 0 and never_negative:
            return bool(code < -9 or (distance > 3 * deviation and (code <= -7 or gap > max(span / 4, 2))))
        if abs(code) < 99 and len(others) < 20:
            return False
        return bool(gap > (3 if abs(code) < 10 else 0.5) * span and distance > 6 * deviation and gap > 2)

    return [float(code) for code in codes if stands_out(code)], low, high
