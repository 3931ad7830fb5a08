"""The distribution of a weighted sum of chi-squares."""

import numpy as np

from gmmenum.model.parameters import Floats


def weighted_chisquare_tail(weights: Floats, value: float) -> float:
    """P(sum of weights * independent chi-squares on 1 df > value). The weights may have either sign.

    This is Imhof's inversion integral, moved to a contour through the saddle point. There it hardly
    oscillates, so the trapezoid rule is accurate even far out in the tail.
    """
    largest = np.abs(weights).max(initial=0)
    if value < 0:
        return 1 - weighted_chisquare_tail(-weights, -value)
    if weights.max(initial=0) <= 1e-12 * largest:
        return 0.0
    weights, value = weights / weights.max(), value / weights.max()

    # The integrand exp(K(t) - t value) / t has one saddle between its pole at 0 and the branch point at 1/2.
    grid = 0.5 / (1 + np.exp(-np.linspace(-36, 20, 400)))
    saddle = grid[np.argmin(-np.log1p(-2 * np.outer(grid, weights)).sum(axis=1) / 2 - grid * value - np.log(grid))]
    width = (2 * ((weights / (1 - 2 * weights * saddle)) ** 2).sum() + saddle**-2) ** -0.5

    step, lean = 0.05, 0.3  # leaning to the right makes exp(-t value) die away
    along = np.arange(0, 40, step)
    contour = saddle + width * (lean * (np.cosh(along) - 1) + 1j * np.sinh(along))
    velocity = width * (lean * np.sinh(along) + 1j * np.cosh(along))
    exponent = -np.log(1 - 2 * np.outer(contour, weights)).sum(axis=1) / 2 - contour * value
    heights = (np.exp(exponent) * velocity / contour).imag
    return float(np.clip((heights.sum() - heights[0] / 2) * step / np.pi, 0, 1))
