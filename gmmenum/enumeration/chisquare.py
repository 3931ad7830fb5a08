"""The distribution of a weighted sum of chi-squares."""

import numpy as np

from gmmenum.model.parameters import Floats


def weighted_chisquare_tail(weights: Floats, value: float) -> float:
    """P(sum of weights * independent chi-squares on 1 df > value). The weights may have either sign."""
    if not weights.any():
        return float(value < 0)
    scale = np.abs(weights).max()
    weights, value = weights / scale, value / scale
    return _upper_tail(weights, value) if value >= weights.sum() else 1 - _upper_tail(-weights, -value)


def _upper_tail(weights: Floats, value: float) -> float:
    """Imhof's inversion integral, on a contour through the saddle point, for a value above the mean.

    There the integrand exp(K(t) - t value) / t hardly oscillates, so the trapezoid rule is accurate far into the tail.
    """
    if weights.max() <= 0 <= value:
        return 0.0
    # The saddle lies between the pole at 0 and the first branch point.
    grid = 1 / (2 * max(weights.max(), 0) + np.exp(np.linspace(8, -32, 320)))
    saddle = grid[np.argmin(-np.log1p(-2 * np.outer(grid, weights)).sum(axis=1) / 2 - grid * value - np.log(grid))]
    width = (2 * ((weights / (1 - 2 * weights * saddle)) ** 2).sum() + saddle**-2) ** -0.5

    # Leaning makes exp(-t value) die away. Where many weights outgrow it instead, they decay fast enough upright.
    for lean, step in (np.copysign(0.3, value), 0.07), (0, 0.005):
        along = np.arange(0, min(np.log(2 + 400 / (abs(value) * width + 1e-30)), 40) + 3 * (not lean), step)
        contour = saddle + width * (lean * (np.cosh(along) - 1) + 1j * np.sinh(along))
        real, imaginary = 1 - 2 * np.outer(contour.real, weights), -2 * np.outer(contour.imag, weights)
        logarithms = np.log(real**2 + imaginary**2).sum(axis=1) / 2 + 1j * np.arctan2(imaginary, real).sum(axis=1)
        exponent = -logarithms / 2 - contour * value
        if (exponent.real - np.minimum.accumulate(exponent.real)).max() < 0.5:
            break
    heights = (np.exp(exponent) * width * (lean * np.sinh(along) + 1j * np.cosh(along)) / contour).imag
    return float(np.clip((heights.sum() - heights[0] / 2) * step / np.pi, 0, 1))
