"""Where a solution fits badly, and so where one more class might gain most."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gmmenum.estimation.problem import Problem
from gmmenum.model.parameters import Floats

N_DIRECTIONS = 96
N_DEPTHS = 24
MOST_CELLS = 200_000
BAND_WIDTHS = (1, 2, 3, 4, 5, 7, 9, 13, 18, 25, 35, 50)


class Leads:
    """What a new class would gain from a set of people, if only its growth means were free."""

    def __init__(self, problem: Problem, parent: Floats, rng: np.random.Generator) -> None:
        layout, means = problem.layout(len(parent)), slice(problem.spec.n_class_means)
        self.host = host = int(layout.shares(parent, 1000).round(6).argmax())
        alone = parent[host, : layout.n_first]
        root = np.linalg.cholesky(problem.information(1, alone, means.stop) / problem.n_people)
        self._to_means = np.linalg.inv(root)
        self._host_means = alone[means]
        self._pulls = problem.by_person(1, alone[None], "pulls")[0, :, means] @ self._to_means.T
        self._losses = np.zeros(problem.n_people)  # from moving a person into the host class
        if len(parent) > 1:
            self._losses = (problem.person_logliks(parent[None]) - problem.person_logliks(parent[None, [host]]))[0]
        gains = np.einsum("ij,ij->i", self._pulls, self._pulls) / 2 - self._losses
        # Ties go to the earlier person. A stable sort would do the same, several times more slowly.
        self.outliers = np.argsort(np.arange(len(gains)) / len(gains) - (1e6 * gains).round())
        if layout.n_covariates:
            self._sweep(layout.covariates, rng)
            self.thresholds, self.threshold_means = self._rank_thresholds()

    def means_of(self, people: NDArray[np.intp]) -> Floats:
        """The growth means that suit each of these people best."""
        return self._host_means + self._pulls.take(people, axis=0) @ self._to_means

    def _sweep(self, covariates: Floats, rng: np.random.Generator) -> None:
        """Line people up along some directions, and rate a new class of everyone before each gap."""
        n_people, n_covariates = covariates.shape
        directions = np.array([[1.0], [-1.0]])
        if n_covariates > 1:
            count = int(np.clip(MOST_CELLS // n_people, 8, N_DIRECTIONS))
            people = np.r_[self.outliers[: count // 4], rng.integers(n_people, size=count - count // 4)]
            directions = covariates[people] + rng.normal(size=(len(people), n_covariates)) * rng.random(
                (len(people), 1)
            )
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        positions = directions @ covariates.T
        order = np.argsort(-positions, axis=1)
        positions = np.take_along_axis(positions, order, axis=1)
        pulls = np.cumsum(self._pulls.T.take(order[:, :-1], axis=1), axis=2)
        counts = np.arange(1, n_people)
        # Refitting the old classes takes back part of a large group's difference: its share, and its slope on x.
        sizes = np.maximum(counts - (counts**2 + np.cumsum(positions[:, :-1], axis=1) ** 2) / n_people, counts / 20)
        gains = (pulls**2).sum(axis=0) / (2 * (counts if self._losses.any() else sizes))
        gains -= np.cumsum(self._losses[order[:, :-1]], axis=1)
        self._gains = np.where(np.diff(positions) < -1e-6, gains.round(6), -np.inf)
        self._directions, self._positions, self._running_pulls = directions, positions, pulls

    def _logits(self, line: NDArray[np.intp], cut: NDArray[np.intp]) -> Floats:
        """Logits (covariates, 1) that rise by 1 across these gaps."""
        upper, lower = self._positions[line, cut], self._positions[line, cut + 1]
        return (
            np.column_stack([self._directions[line], -(upper + lower) / 2]) / np.maximum(upper - lower, 1e-6)[:, None]
        )

    def _rank_thresholds(self) -> tuple[Floats, Floats]:
        """The thresholds' logits, best first; and the growth means beyond each."""
        gains = self._gains
        edges = sorted({int((0.6 * len(self._pulls)) ** (step / (N_DEPTHS - 1))) - 1 for step in range(N_DEPTHS)})
        cuts = np.column_stack([low + gains[:, low:high].argmax(axis=1) for low, high in pairwise(edges)])
        ranked = np.argsort(-np.take_along_axis(gains, cuts, axis=1), axis=None, kind="stable")
        line, cut = ranked // cuts.shape[1], cuts.ravel()[ranked]
        # Many directions cut off the same few people.
        distinct = np.sort(np.unique(gains[line, cut], return_index=True)[1])
        line, cut = line[distinct], cut[distinct]
        pulls = self._running_pulls[:, line, cut] / (cut + 1)
        return self._logits(line, cut), self._host_means + pulls.T @ self._to_means

    def bands(self, count: int) -> tuple[Floats, Floats, Floats]:
        """The most promising few neighbours between two thresholds: the logits of both, and their growth means."""
        running, gains, found = self._running_pulls, self._gains, []
        for width in (each for each in BAND_WIDTHS if each < gains.shape[1]):
            pulls = running[..., width:] - running[..., :-width]
            # The people on either side become two classes, which gains something too.
            totals = (pulls**2).sum(axis=0) / (2 * width) + np.minimum(gains[:, width:], gains[:, :-width])
            totals = totals.round(5).ravel()
            best = np.flatnonzero((totals >= np.sort(totals)[-count:][0]) & np.isfinite(totals))
            found.append([totals[best], *np.divmod(best, pulls.shape[2]), np.full(len(best), width)])
        totals, *places = (np.concatenate(each) for each in zip(*found, strict=True))
        chosen = np.unique(-totals, return_index=True)[1][:count]
        line, cut, widths = (each[chosen] for each in places)
        pulls = (running[:, line, cut + widths] - running[:, line, cut]) / widths
        return self._logits(line, cut + widths), self._logits(line, cut), self._host_means + pulls.T @ self._to_means
