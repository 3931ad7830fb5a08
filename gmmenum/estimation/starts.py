"""Starting values. Every kind takes and returns rows, (n_starts, K, row size)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.layout import Layout
from gmmenum.estimation.leads import Leads
from gmmenum.estimation.problem import Problem
from gmmenum.estimation.thresholds import DECISIVE
from gmmenum.model.parameters import Floats

SHARE_SAMPLE = 24
SPLIT, OUTLIER, FRINGE, LEAD, THRESHOLD = range(5)
KINDS = (SPLIT, OUTLIER, SPLIT, FRINGE)
KINDS_WITH_COVARIATES = (SPLIT, LEAD, OUTLIER, LEAD, SPLIT, THRESHOLD, FRINGE, LEAD, OUTLIER)


@dataclass(frozen=True)
class Starts:
    points: Floats
    scales: Floats  # small classes and steep logits are poorly determined, and take longer first steps
    steepness: Floats  # of the steepest logit against the largest class

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: slice | NDArray[np.intp]) -> "Starts":
        return Starts(self.points[which], self.scales[which], self.steepness[which])


def as_starts(layout: Layout, rows: Floats) -> Starts:
    shares = layout.shares(rows, SHARE_SAMPLE)
    # The likelihood is computed relative to the first class, most accurately when that is the largest.
    each, order = np.arange(len(rows))[:, None], np.argsort(-shares.round(6), axis=1, kind="stable")
    points = layout.points(rows[each, order])
    stretch = (layout.n_classes * np.maximum(shares[each, order], 2 / len(layout.covariates))) ** -0.5
    scales = np.where(layout.own, stretch[:, :, None], 1)
    squares = (layout.rows(points)[:, :, layout.n_first : -1] ** 2).sum(axis=2, keepdims=True)
    scales[:, :, layout.n_first :] *= np.sqrt(np.sqrt(1 + squares))
    return Starts(points, layout.gather(scales), np.sqrt(squares.max(axis=(1, 2))))


def _directions(rng: np.random.Generator, count: int, size: int) -> Floats:
    directions = rng.normal(size=(count, size))
    return directions / np.sqrt((directions**2).sum(axis=1, keepdims=True))


class Proposer:
    """Proposes K-class starts from the shape of the data."""

    def __init__(self, problem: Problem, parent: Floats, rng: np.random.Generator) -> None:
        self.layout = layout = problem.layout(len(parent) + 1)
        self.rng, self.n_people, self.parent = rng, problem.n_people, parent
        self.means = slice(problem.spec.n_class_means)
        self.leads = Leads(problem, parent, rng)
        self.one_class = problem.layout(1).rows(problem.one_class.points[0])[0]
        self.spread = float(self.leads.means_of(np.arange(self.n_people)).T.copy().std(axis=1).mean())
        self.typical_residual = (self.one_class[layout.block["deviations"]] ** 2).mean()

    def fresh(self, count: int) -> Floats:
        """Starts from scratch, and from the parent: the best solution with one class fewer."""
        rows = self._add_class(np.broadcast_to(self.parent, (count, *self.parent.shape)))
        rows[2::5] = self._scatter(len(rows[2::5]))
        return self._loosen(rows)

    def cut_off(self, parent: Floats, ranks: slice) -> Floats:
        """`parent` and a new class that takes everyone beyond one of the most promising thresholds."""
        thresholds = self.leads.thresholds[ranks]
        rows = np.tile(np.vstack([parent, parent[self.leads.host]]), (len(thresholds), 1, 1))
        rows[:, -1, self.means] = self.leads.threshold_means[ranks]
        rows[:, -1, self.layout.n_first :] += 2 * DECISIVE * thresholds
        return self._loosen(rows)

    def banded(self, problem: Problem, count: int) -> Floats:
        """Three classes side by side along the covariates, with a few neighbours who are alike in the middle."""
        outer, inner, means = Leads(problem, self.one_class[None], self.rng).bands(count)
        rows = np.tile(self.one_class, (len(means), 3, 1))
        rows[:, 1, self.means] = means
        rows[:, 1:, self.layout.n_first :] = 2 * DECISIVE * np.stack([outer, outer + inner], axis=1)
        return self._loosen(rows)

    def replace_class(self, rows: Floats) -> Floats:
        """Drop one class of each solution, and add another."""
        order = self.rng.random(rows.shape[:2]).argsort(axis=1)
        return self._loosen(self._add_class(rows[np.arange(len(rows))[:, None], order[:, 1:]]))

    def nudge(self, rows: Floats) -> Floats:
        """Steepen or flatten the logits and move their thresholds: each gap between people can hold a maximum."""
        rng, layout, rows = self.rng, self.layout, rows.copy()
        count, n_classes, _ = rows.shape
        logits = rows[:, :, layout.n_first :]
        each = np.arange(count)
        chosen, host = rng.integers(n_classes, size=(2, count))
        host = np.where(host == chosen, (host + 1) % n_classes, host)
        gap = logits[each, chosen] - logits[each, host]
        steepness = np.linalg.norm(gap[:, :-1], axis=1, keepdims=True) + 1e-9
        wanted = self._steepness(count, 2, 30)
        moved = (gap / steepness + rng.normal(size=gap.shape) * rng.uniform(0, 0.5, (count, 1)) ** 2) * wanted
        # Classes on the chosen one's side of the divide move with it.
        slopes = logits[:, :, :-1]
        nearer = np.linalg.norm(slopes - slopes[each, chosen, None], axis=2) < np.linalg.norm(
            slopes - slopes[each, host, None], axis=2
        )
        nearer &= rng.random((count, 1)) < 0.7
        nearer[each, chosen] = True
        logits += nearer[:, :, None] * (moved - gap)[:, None]
        return self.leave_boundary(rows, 0.002)

    def _scatter(self, count: int) -> Floats:
        """Every class at a random person."""
        rng, layout = self.rng, self.layout
        rows = np.tile(self.one_class, (count, layout.n_classes, 1))
        shares = rng.dirichlet(np.full(layout.n_classes, 2.0), count)
        offsets = self.leads.means_of(rng.integers(self.n_people, size=shares.shape)) * rng.uniform(
            0.6, 1.2, (count, 1, 1)
        )
        rows[:, :, self.means] += offsets - (shares[:, :, None] * offsets).sum(axis=1, keepdims=True)
        rows[:, :, layout.block["root"]] *= rng.uniform(0.3, 0.9, (count, 1, 1))
        rows[:, :, -1] = np.log(shares)
        rows[:, :, layout.n_first : -1] = self._slopes((count, layout.n_classes))
        return rows

    def _slopes(self, shape: tuple[int, ...]) -> Floats:
        size = self.rng.uniform(0, 1.3, (*shape, 1)) ** 2
        return size * self.rng.normal(size=(*shape, self.layout.n_covariates)) / np.sqrt(self.layout.n_covariates or 1)

    def _add_class(self, rows: Floats) -> Floats:
        """Divide a host class, or put a small class on an outlier or on one side of a covariate threshold."""
        rng, layout, leads, count = self.rng, self.layout, self.leads, len(rows)
        each, means, logits = np.arange(count), self.means, slice(layout.n_first, None)
        kind = np.resize(KINDS_WITH_COVARIATES if layout.n_covariates else KINDS, count)
        hosts = rng.integers(rows.shape[1], size=count)
        rows = np.concatenate([rows, rows[each, hosts, None]], axis=1)
        host, new = rows[each, hosts], rows[:, -1]

        split = kind == SPLIT
        gap = _directions(rng, count, means.stop) * self.spread * rng.uniform(0.6, 2.0, (count, 1))
        share = np.where(split, rng.uniform(0.2, 0.7, count) ** 2, self.n_people ** -rng.uniform(0.4, 1, count))
        new[:, means] += gap * np.where(kind == FRINGE, 1.7, 1)[:, None]
        host[:, means] -= (split * share)[:, None] * gap
        new[:, -1] += np.log(share / (1 - share))
        new[:, layout.n_first : -1] += self._slopes((count,))

        chosen = np.flatnonzero(kind == OUTLIER)
        people = leads.outliers[self._ranks(self.n_people // 4, len(chosen))]
        new[chosen, means] = leads.means_of(people)
        if layout.n_covariates:
            # A small class gains from a logit that points at its members.
            slopes = layout.covariates[people] * rng.uniform(0, 2, (len(chosen), 1))
            new[chosen, logits] += np.column_stack([slopes, -(slopes**2).sum(axis=1) / 2])

            chosen = np.flatnonzero(kind == LEAD)
            ranks = self._ranks(len(leads.thresholds), len(chosen))
            new[chosen, means] = leads.threshold_means[ranks]
            unit = leads.thresholds[ranks] / np.linalg.norm(leads.thresholds[ranks, :-1], axis=1, keepdims=True)
            new[chosen, logits] = host[chosen, logits] + unit * self._steepness(len(chosen), 5, 30)

            chosen = np.flatnonzero(kind == THRESHOLD)
            direction = _directions(rng, len(chosen), layout.n_covariates)
            through = layout.covariates[rng.integers(self.n_people, size=len(chosen))]
            threshold = (direction * through).sum(axis=1, keepdims=True)
            unit = np.copysign(1, threshold) * np.hstack([direction, -threshold])
            new[chosen, logits] = host[chosen, logits] + unit * self._steepness(len(chosen), 3, 25)
            new[chosen, means] -= gap[chosen] * rng.random((len(chosen), 1))
        rows[each, hosts] = host
        rows[:, :, layout.block["root"]] *= rng.uniform(np.where(split, 0.4, 0.8), 1)[:, None, None]
        return rows

    def _ranks(self, among: int, count: int) -> NDArray[np.intp]:
        """Ranks from 0, the best most often."""
        return (((among + 3) / 3) ** self.rng.random(count) * 3 - 3).astype(np.intp)

    def _steepness(self, count: int, least: float, most: float) -> Floats:
        return least * (most / least) ** self.rng.random((count, 1))

    def _loosen(self, rows: Floats) -> Floats:
        """Make whatever else may differ between classes differ."""
        rng, layout = self.rng, self.layout
        for name in ("root", "deviations", "effects"):
            values = rows[:, :, layout.block[name]]
            if values.size and layout.own[layout.block[name].start]:
                noise = rng.normal(size=values.shape) * rng.uniform(0, 0.6, (len(rows), 1, 1))
                if name != "effects":
                    values *= np.exp(0.4 * rng.normal(size=(*rows.shape[:2], 1)) + noise / 2)
                if name != "deviations":
                    values += noise / 2
        return self.leave_boundary(rows, 0.02)

    def leave_boundary(self, rows: Floats, share: float) -> Floats:
        """A standard deviation of zero has no gradient, and would stay there."""
        diagonal, deviations = self.layout.root_diagonal, self.layout.block["deviations"]
        rows[:, :, diagonal] = np.copysign(np.sqrt(rows[:, :, diagonal] ** 2 + share), rows[:, :, diagonal])
        rows[:, :, deviations] = np.sqrt(rows[:, :, deviations] ** 2 + share * self.typical_residual)
        return rows
