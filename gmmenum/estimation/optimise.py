"""Local optimisation of a batch of starts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gmmenum import core
from gmmenum.estimation.acceptance import SEPARATING_SLOPE, Flags, rank
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import SMALL, Problem
from gmmenum.model.parameters import Floats


@dataclass(frozen=True)
class OptimiserSettings:
    exact: bool  # double precision, and accurate quadrature
    tolerance: float
    most_passes: int  # and as many again for every 40 parameters
    slack: float  # a run is abandoned when it expects to gain less than this share of its distance from the incumbent


ROUGH = OptimiserSettings(exact=False, tolerance=2e-4, most_passes=110, slack=5e-4)
FINAL = OptimiserSettings(exact=True, tolerance=1e-8, most_passes=800, slack=2e-5)
SLIVER = 1e-3  # a variance below this leaves single precision too few digits
QUADRATURE_TOLERANCE = 1e-6  # its gradient is no better


@dataclass(frozen=True)
class Runs:
    """Where some starts ended. `acceptance.rank` defines the last two."""

    points: Floats
    logliks: Floats
    converged: Flags
    merits: Floats
    too_small: Flags

    def __len__(self) -> int:
        return len(self.logliks)

    def __getitem__(self, which: Any) -> "Runs":
        return Runs(*(values[which] for values in vars(self).values()))

    def __setitem__(self, which: Any, other: "Runs") -> None:
        for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            ours[which] = theirs

    def __add__(self, other: "Runs") -> "Runs":
        return Runs(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def best_merit(self) -> float:
        return float(self.merits[self.merits.argmax()]) if len(self.merits) else -np.inf


@dataclass(frozen=True)
class Starts:
    points: Floats
    scales: Floats  # small classes and steep logits are poorly determined, and take longer first steps
    needs_double: bool = False

    @classmethod
    def from_rows(cls, problem: Problem, rows: Floats, needs_double: bool = False) -> "Starts":
        layout = problem.layout(rows.shape[1])
        sizes = problem.likelihood(layout.n_classes, needs_double).class_sizes(layout.points(rows))
        # The likelihood is computed relative to the first class, most accurately when that is the largest.
        each, order = np.arange(len(rows))[:, None], np.argsort(-sizes.round(1), axis=1, kind="stable")
        rows = rows[each, order]
        stretch = np.sqrt(problem.n_people / layout.n_classes / np.fmax(sizes[each, order], 2))
        scales = np.where(layout.own, stretch[:, :, None], 1)
        squares = ((rows - rows[:, :1])[:, :, layout.logit_slopes] ** 2).sum(axis=2, keepdims=True)
        scales[:, :, layout.n_first :] *= np.sqrt(np.sqrt(1 + squares))
        return cls(layout.points(rows), layout.gather(scales), needs_double)


def optimise(
    problem: Problem,
    n_classes: int,
    starts: Starts,
    settings: OptimiserSettings,
    incumbent: float = -np.inf,
    n_nodes: int = 0,
    penalty: Floats | None = None,
) -> Runs:
    layout, double = problem.layout(n_classes), settings.exact or starts.needs_double
    engine, passes = (
        core.double if double else core.single,
        round(settings.most_passes * (1 + layout.n_parameters / 40)),
    )
    tolerance = max(settings.tolerance, QUADRATURE_TOLERANCE * problem.has_quadrature)
    n_nodes = n_nodes or (problem.n_nodes if settings.exact else problem.n_rough_nodes)

    def run(batch: slice) -> Runs:
        with problem.workers:
            likelihood = problem.likelihood(n_classes, double, n_nodes, penalty)
            maximise = engine.Optimiser(likelihood, problem.inverse_hessian(n_classes)).maximise
            arguments = starts.points[batch], starts.scales[batch], tolerance, passes, settings.slack, incumbent
            points, logliks, converged = problem.workers.in_core(maximise, *arguments)
            if not settings.exact and n_nodes < problem.n_nodes:
                logliks = problem.logliks(n_classes, points, double)
            if logliks.max() < incumbent - 1 - 1e-5 * problem.n_visits:
                # None is a contender, so none is judged. As unconverged runs they would be, should they ever lead.
                return Runs(points, logliks, converged & False, logliks.copy(), converged & False)
            if not double:
                allowed = max(0.004, 4 * tolerance, 0.04 * problem.has_quadrature)
                converged &= ~_rescore(problem, n_classes, points, logliks, incumbent, allowed)
            return Runs(
                points,
                logliks,
                converged,
                *rank(layout, points, logliks, likelihood.class_sizes(points), problem.min_class),
            )

    # Batches follow from the size of the job alone, never from the number of workers.
    n_starts = len(starts.points)
    size = -(-n_starts // max(min(problem.work * n_classes // (2 * SMALL), n_starts // 40), 1))
    first, *others = problem.workers.map(run, [slice(at, at + size) for at in range(0, n_starts, size)])
    return sum(others, first)


def has_sliver(layout: Layout, rows: Floats) -> Flags:
    """Which solutions have a class with hardly any variance in some combination of waves."""
    found = np.asarray((layout.residual_variances(rows) < SLIVER).any(axis=(1, 2)) & layout.spec.family.has_residuals)
    if found.any():
        found[found] = np.linalg.eigvalsh(layout.outcome_covariance(rows[found])).min(axis=(1, 2)) < SLIVER
    return found


def _rescore(
    problem: Problem, n_classes: int, points: Floats, logliks: Floats, incumbent: float, allowed: float
) -> Flags:
    """Single precision and the condensed covariate blur, so measure the contenders again. Returns the slivers."""
    layout, largest = problem.layout(n_classes), np.abs(points).max(axis=1)
    blur = 3e-7 * problem.n_visits + 1e-7 * problem.n_people * largest
    if layout.class_basis.shape[1] == 1:
        blur += np.maximum(largest / (1.25 * SEPARATING_SLOPE) - 1, 0)
    slivers = has_sliver(layout, layout.rows(points))
    blur += slivers
    unsure = (blur > allowed) & (logliks > incumbent - 1 - 10 * blur)
    if unsure.any():
        logliks[unsure] = problem.logliks(n_classes, points[unsure])
    return slivers
