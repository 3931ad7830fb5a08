"""Besag and Clifford's (1991) sequential p-value."""

from collections.abc import Sequence


def ruling_out(most_draws: int, alpha: float) -> int:
    """The number of exceedances that makes p > alpha, whatever the other draws show."""
    return max(int(alpha * (most_draws + 1) + 1e-9), 1)


def sequential_p(exceeded: Sequence[bool], most_draws: int, h: int) -> tuple[float, int] | None:
    """p and the draws that it used; None while more are needed. Drawing stops at the h-th exceedance."""
    positions = [at for at, each in enumerate(exceeded[:most_draws], 1) if each]
    if len(positions) >= h:
        # h / draws alone could fall below what finishing the draws would give at the least.
        return max(h / positions[h - 1], (h + 1) / (most_draws + 1)), positions[h - 1]
    return ((len(positions) + 1) / (most_draws + 1), most_draws) if len(exceeded) >= most_draws else None
