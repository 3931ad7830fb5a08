"""Starting values. Every kind takes and returns rows, (n_starts, K, row size)."""

import numpy as np

from gmmenum.estimation.acceptance import SEPARATING_SLOPE
from gmmenum.estimation.layout import Layout
from gmmenum.estimation.problem import Problem
from gmmenum.model.parameters import Floats, matrix_root

KINDS = SPLIT, OUTLIER, _, FRINGE = 0, 1, 0, 2


class Proposer:
    """Proposes starts from the growth means that would suit each person best."""

    def __init__(self, problem: Problem) -> None:
        # A row is the same at any class count.
        self.layout, self.n_people, self.yardstick = problem.layout(1), problem.n_people, problem.yardstick
        self.means = means = slice(problem.spec.n_class_means)
        data = problem.standard.data
        scores = problem.scores(1, self.yardstick[: self.layout.n_first], problem.n_rough_nodes)[:, means]
        steps = (scores if data.weights is None else scores / data.weights[:, None]) @ np.linalg.pinv(
            problem.information_per_person[means, means]
        )
        if not problem.spec.family.has_residuals:
            # On a log or logit scale, Newton's step overshoots.
            loadings = problem.grouping.loadings[:, means]
            reach = np.sqrt((steps @ (loadings.T @ loadings) * steps).sum(axis=1, keepdims=True) / len(loadings)) / 2
            steps *= np.log1p(reach + 1e-9) / (reach + 1e-9)
        self.own_means = self.yardstick[means] + steps
        self.predictors = problem.grouping.covariates @ self.layout.class_basis

    def fresh(self, parent: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Starts from scratch, and from `parent`, the best solution with one class fewer."""
        rows = self._add_class(np.broadcast_to(parent, (count, *parent.shape)), parent, rng)
        rows[2::5] = self.scatter(len(rows[2::5]), rows.shape[1], rng)
        return self._loosen(rows, rng)

    def replace_class(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """Drop one class of each solution, and add another."""
        kept = rng.random(rows.shape[:2]).argsort(axis=1)[:, 1:]
        return self._loosen(self._add_class(rows[np.arange(len(rows))[:, None], kept], rows[0], rng), rng)

    def seat_class(self, parent: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Leave `parent` as it is, and add a class of a few people around a random one."""
        new = np.where(self.layout.own, self._loosen(self.scatter(count, 1, rng), rng), parent[0])
        new[:, 0, self.means] = self.own_means[rng.integers(self.n_people, size=count)]
        new[:, 0, -1] = np.logaddexp.reduce(parent[:, -1]) + np.log(7 / self.n_people)
        return leave_boundary(self.layout, np.hstack([np.broadcast_to(parent, (count, *parent.shape)), new]))

    def scatter(self, count: int, n_classes: int, rng: np.random.Generator) -> Floats:
        """Every class at a random person."""
        layout = self.layout
        rows = np.tile(self.yardstick, (count, n_classes, 1))
        proportions = rng.dirichlet(np.full(n_classes, 2.0), count)
        offsets = self.own_means[rng.integers(self.n_people, size=proportions.shape)] * rng.uniform(
            0.6, 1.2, (count, 1, 1)
        )
        rows[:, :, self.means] += offsets - (proportions[:, :, None] * offsets).sum(axis=1, keepdims=True)
        rows[:, :, layout.segment["cholesky"]] *= rng.uniform(0.3, 0.9, (count, 1, 1))
        rows[:, :, -1] = np.log(proportions)
        rows[:, :, layout.logit_slopes] = self._slopes(proportions.shape, rng)
        return rows

    def _slopes(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        size = self.predictors.shape[1]
        return rng.uniform(0, 1.3, (*shape, 1)) ** 2 * rng.normal(size=(*shape, size)) / np.sqrt(size or 1)

    def _add_class(self, rows: Floats, solution: Floats, rng: np.random.Generator) -> Floats:
        """Split a class, or put a small one on its fringe or on a person whom `solution` fits badly."""
        layout, means, count = self.layout, self.means, len(rows)
        centres = solution[:, means]
        distances = (centres**2).sum(axis=1) - 2 * self.own_means @ centres.T
        misfits = self.own_means - centres[distances.argmin(axis=1)]

        each, kind, hosts = np.arange(count), np.resize(KINDS, count), rng.integers(rows.shape[1], size=count)
        rows = np.concatenate([rows, rows[each, hosts, None]], axis=1)
        new, split = rows[:, -1], kind == SPLIT
        gap = rng.normal(size=(count, means.stop))
        gap *= rng.uniform(0.6, 2.0, (count, 1)) / np.linalg.norm(gap, axis=1, keepdims=True)
        gap = gap @ matrix_root(misfits.T @ misfits / self.n_people).T
        share = np.where(split, rng.uniform(0.2, 0.7, count) ** 2, self.n_people ** -rng.uniform(0.4, 0.9, count))
        new[:, means] += gap * np.where(kind == FRINGE, 1.7, 1)[:, None]
        rows[each, hosts, means] -= (split * share)[:, None] * gap
        new[:, -1] += np.log(share / (1 - share))
        new[:, layout.logit_slopes] += self._slopes((count,), rng)

        chosen = np.flatnonzero(kind == OUTLIER)
        ranks = ((self.n_people / 12 + 1) ** rng.random(len(chosen)) * 3 - 3).astype(np.intp)
        people = np.argsort(-np.einsum("ij,ij->i", misfits, misfits).round(4), kind="stable")[ranks]
        new[chosen, means] = self.own_means[people]
        # A small class gains from a logit that points at its members.
        slopes = self.predictors[people] * rng.uniform(0, 2, (len(chosen), 1))
        new[chosen, layout.n_first :] += np.column_stack([slopes, -(slopes**2).sum(axis=1) / 2])
        rows[:, :, layout.segment["cholesky"]] *= rng.uniform(np.where(split, 0.4, 0.8), 1)[:, None, None]
        return rows

    def _loosen(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """Make whatever else may differ between classes differ."""
        layout = self.layout
        for name in ("cholesky", "residual_sds", "effects"):
            values = rows[:, :, layout.segment[name]]
            if values.size and layout.own[layout.segment[name].start]:
                noise = rng.normal(size=values.shape) * rng.uniform(0, 0.6, (len(rows), 1, 1))
                if name != "effects":
                    values *= np.exp(0.4 * rng.normal(size=(*rows.shape[:2], 1)) + noise / 2)
                if name != "residual_sds":
                    values += noise / 2
        # A threshold has no gradient left to move it.
        steepest = np.ptp(rows[:, :, layout.logit_slopes], axis=1).max(axis=1, initial=1)
        rows[:, :, layout.n_first :] *= np.minimum(2 * SEPARATING_SLOPE / steepest, 1)[:, None, None]
        return leave_boundary(layout, rows)


def shake_class(problem: Problem, layout: Layout, points: Floats, rng: np.random.Generator) -> Floats:
    """Move one class of each solution, most often a small one, by 4 to 24 standard errors."""
    rows, each = layout.rows(points), np.arange(len(points))
    sizes = problem.likelihood(layout.n_classes).class_sizes(points).clip(1)
    chosen = (rng.gumbel(size=sizes.shape) - np.log(sizes)).argmax(axis=1)
    reach = 4 * 6 ** rng.random(len(rows)) / np.sqrt(sizes[each, chosen])
    rows[each, chosen] += reach[:, None] * rng.normal(size=(len(rows), len(layout.own))) * layout.own
    return leave_boundary(layout, rows)


def leave_boundary(layout: Layout, rows: Floats) -> Floats:
    """A standard deviation of zero has no gradient, and would stay there. So would a family's parameter."""
    segment, rows = layout.segment, rows.copy()
    sds = np.abs(rows[..., segment["residual_sds"]])
    typical = np.minimum((sds**2).mean(axis=-1, keepdims=True), 1) if sds.size else np.ones(1)
    rows[..., segment["residual_sds"]] = np.sqrt(sds**2 + 0.02 * typical)
    for where in layout.cholesky_diagonal, segment["family"]:
        rows[..., where] = np.copysign(
            np.sqrt(rows[..., where] ** 2 + 0.02 * np.minimum(10 * typical, 1)), rows[..., where]
        )
    if layout.spec.autocorrelated and not layout.spec.constants.whole_lags:
        rows[..., segment["autocorrelation"]] = np.maximum(np.abs(rows[..., segment["autocorrelation"]]), 0.7)
    return rows
