"""Where each parameter of a K-class model lies in the optimiser's vector, and what it means.

A *point* is that vector. Its *rows*, (K, row size), spell it out class by class in the blocks of `Spec.blocks`.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gmmenum.core.inputs import Wiring
from gmmenum.estimation.frame import Frame
from gmmenum.model.parameters import Floats, Parameters, polynomial, softmax
from gmmenum.model.spec import Spec


class Layout:
    def __init__(self, spec: Spec, frame: Frame, n_classes: int) -> None:
        self.spec, self.frame, self.n_classes = spec, frame, n_classes
        self.n_columns = frame.outcomes.shape[1]
        self.n_covariates = 0 if spec.model == "u" else frame.covariates.shape[1]
        self.covariates = frame.covariates[:, : self.n_covariates]
        blocks = spec.blocks(self.n_columns, self.n_covariates)
        ends = np.cumsum([size for size, _ in blocks.values()]).tolist()
        self.block = {name: slice(end - blocks[name][0], end) for name, end in zip(blocks, ends, strict=True)}
        self.own = np.concatenate([np.arange(size) < own for size, own in blocks.values()])
        self.n_parameters = spec.n_parameters(n_classes, self.n_columns, self.n_covariates)

        # Class 0 is the reference: its logits point at a zero past the end.
        self.n_first = self.block["logits"].start
        self.index = np.tile(np.minimum(np.arange(len(self.own)), self.n_first), (n_classes, 1))
        self.index[0, self.n_first :] = self.n_parameters
        self.index[1:, self.own] = np.arange(self.n_first, self.n_parameters).reshape(n_classes - 1, self.own.sum())
        self.triangle = np.tril_indices(spec.n_random)
        self.root_diagonal = self.block["root"].start + np.flatnonzero(self.triangle[0] == self.triangle[1])

    def rows(self, points: Floats) -> Floats:
        return np.concatenate([points, np.zeros((*points.shape[:-1], 1))], axis=-1)[..., self.index]

    def points(self, rows: Floats) -> Floats:
        """The inverse of `rows`. Shared values are read from the first class."""
        rows = rows.copy()
        rows[..., self.n_first :] -= rows[..., :1, self.n_first :].copy()
        return self.gather(rows)

    def gather(self, rows: Floats) -> Floats:
        later = rows[..., 1:, self.own].reshape(*rows.shape[:-2], self.n_parameters - self.n_first)
        return np.ascontiguousarray(np.concatenate([rows[..., 0, : self.n_first], later], axis=-1))

    def shares(self, rows: Floats, most_people: int) -> Floats:
        """The classes' expected shares, (..., K), from a spread of people."""
        logits = rows[..., self.n_first :]
        if not self.n_covariates:
            return softmax(logits[..., 0])
        people = self.covariates[:: -(-len(self.covariates) // most_people)]
        slopes = logits[..., :-1].reshape(-1, self.n_covariates) @ people.T
        shares: Floats = softmax(slopes.reshape(*logits.shape[:-1], -1) + logits[..., -1:], axis=-2).mean(axis=-1)
        return shares

    def growth_covariance(self, rows: Floats) -> Floats:
        root = np.zeros((*rows.shape[:-1], self.spec.n_factors, self.spec.n_factors))
        root[(..., *self.triangle)] = rows[..., self.block["root"]]
        return root @ np.swapaxes(root, -1, -2)

    def residual_variances(self, rows: Floats) -> Floats:
        floors = self.floors[:1] if self.frame.personal_times else self.floors
        return rows[..., self.block["deviations"]] ** 2 + floors

    def outcome_covariance(self, rows: Floats) -> Floats:
        """Each class's counterpart of `frame.covariance`."""
        residual = self.residual_variances(rows)[..., None] * np.eye(len(self.frame.covariance))
        if self.frame.personal_times:
            return residual
        return self.frame.loadings @ self.growth_covariance(rows) @ self.frame.loadings.T + residual

    @cached_property
    def floors(self) -> Floats:
        floors = self.frame.floors
        return floors if self.spec.residuals == "wave" else np.full_like(floors, floors.min())

    @cached_property
    def _shift(self) -> Floats:
        return self.frame.covariate_shift[: self.n_covariates]

    @cached_property
    def _pinned_factors(self) -> range:
        """Factors whose shared mean holds where the user's covariates are 0, while their effects differ."""
        return range(
            self.spec.n_class_means if "effects" in self.spec.vary else self.spec.n_factors, self.spec.n_factors
        )

    def mean_structure(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        """Growth means, growth effects and direct effects, as the core takes them."""
        shape = rows.shape[:-1]
        effects = rows[..., self.block["effects"]].reshape(*shape, self.spec.n_factors, self.n_covariates)
        means = rows[..., self.block["means"]].copy()
        means[..., self._pinned_factors] += effects[..., self._pinned_factors, :] @ self._shift
        if self.spec.model != "de":
            return means, effects, np.empty((*shape, 0))
        direct = rows[..., self.block["direct"]].reshape(*shape, self.frame.departures.shape[1], self.n_covariates)
        direct = self.frame.departures @ (direct / np.sqrt(1 + self._shift**2))
        return means, effects, np.concatenate([direct, direct @ self._shift[:, None]], axis=-1)

    @cached_property
    def wiring(self) -> Wiring:
        """Slots are linear in a class's row, so unit rows reveal the map."""
        unit = np.eye(len(self.own))
        root = np.zeros((len(unit), self.spec.n_random, self.spec.n_random))
        root[(..., *self.triangle)] = unit[:, self.block["root"]]
        deviations = unit[:, self.block["deviations"]] * np.ones(self.n_columns)
        parts = [*self.mean_structure(unit), root, deviations, unit[:, self.block["logits"]]]
        offsets = np.zeros((self.n_classes, len(parts)), np.intc)
        links, weights, n_slots = [], [], 0
        for column, part in enumerate(parts):
            matrix = part.reshape(len(unit), part[0].size)
            entries, slots = np.nonzero(matrix)
            for k in range(self.n_classes):
                if k == 0 or self.own[entries].any():
                    free = self.index[k, entries] < self.n_parameters
                    links.append(np.column_stack([n_slots + slots, self.index[k, entries]])[free])
                    weights.append(matrix[entries, slots][free])
                    offsets[k:, column] = n_slots
                    n_slots += matrix.shape[1]
        if self.spec.model != "de":
            offsets[:, 2] = -1
        return Wiring(
            n_parameters=self.n_parameters,
            n_slots=n_slots,
            n_random=self.spec.n_random,
            offsets=offsets,
            links=np.ascontiguousarray(np.concatenate(links), np.intc),
            weights=np.concatenate(weights),
            floors=self.floors,
        )

    def standard_parameters(self, point: Floats) -> tuple[Parameters, Floats]:
        """The model in the frame's coordinates, and the covariates that it acts on."""
        return self._parameters(self.rows(point)), self.covariates + self._shift

    def _parameters(self, rows: Floats) -> Parameters:
        means, effects, direct = self.mean_structure(rows)
        logits, is_de = rows[..., self.n_first :], self.spec.model == "de"
        return Parameters(
            growth_means=means - effects @ self._shift,
            growth_covariance=self.growth_covariance(rows),
            residual_variances=self.residual_variances(rows),
            class_logits=logits[..., -1] - logits[..., :-1] @ self._shift,
            class_effects=logits[..., :-1] if self.n_covariates else None,
            growth_effects=effects if self.spec.model == "gp" else None,
            wave_effects=self.frame.loadings @ effects + direct[..., :-1] if is_de else None,
        )

    def user_parameters(self, points: Floats, order: NDArray[np.intp], origin: float = 0) -> Parameters:
        """The model in the user's units, classes in `order` with the last as reference. Leading axes are kept."""
        rows = self.rows(points)[..., order, :]
        rows[..., self.n_first :] -= rows[..., -1:, self.n_first :].copy()
        inner, frame = self._parameters(rows), self.frame
        (convert, trend), per_unit = frame.to_user_factors(origin), frame.whitening.T
        return Parameters(
            growth_means=inner.growth_means @ convert.T + trend,
            growth_covariance=convert @ inner.growth_covariance @ convert.T,
            residual_variances=frame.scale**2 * inner.residual_variances,
            class_logits=inner.class_logits,
            class_effects=None if inner.class_effects is None else inner.class_effects @ per_unit,
            growth_effects=None if inner.growth_effects is None else convert @ inner.growth_effects @ per_unit,
            wave_effects=None if inner.wave_effects is None else frame.scale * inner.wave_effects @ per_unit,
        )

    def user_curves(self, points: Floats, order: NDArray[np.intp], times: Floats) -> Floats:
        """Each class's mean outcome at the sample's average covariates. With shared times, `times` are the waves'."""
        frame = self.frame
        means, _, direct = self.mean_structure(self.rows(points)[..., order, :])
        powers = polynomial((times - frame.time_mean) / frame.time_unit, self.spec.n_factors)
        curves = (frame.scale * means @ frame.basis.T + frame.trend) @ powers.T
        return curves + frame.scale * direct[..., -1] if self.spec.model == "de" else curves
