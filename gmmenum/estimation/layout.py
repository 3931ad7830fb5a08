"""Where each parameter of a K-class model lies in the optimiser's vector, and how it reaches the core.

A *point* is that vector. Its *rows*, (K, row size), spell it out class by class, in standard coordinates.
"""

from functools import cached_property
from itertools import accumulate

import numpy as np

from gmmenum.core.constraints import PARTS, Constraints, place_parts
from gmmenum.estimation.standardise import StandardisedData
from gmmenum.model.blocks import Variables, parameter_blocks
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec

# A residual variance stays above this share of its wave's variance. Quadrature and lags divide by its root.
VARIANCE_FLOOR, COARSE_VARIANCE_FLOOR = 1e-8, 1e-4
# The segment of a row that holds each block. The family's blocks share one, and DE's effects take two.
SEGMENTS = {
    "growth_means": "means",
    "growth_effects": "effects",
    "wave_effects": "direct",
    "growth_covariance": "cholesky",
    "residual_variances": "residual_sds",
    "time_varying_effects": "varying",
    "time_scores": "scores",
    "autocorrelation": "autocorrelation",
    "bend": "bend",
    "": "family",
    "class_effects": "logits",
    "class_logits": "logits",
}


class Layout:
    def __init__(self, spec: Spec, standard: StandardisedData, n_classes: int) -> None:
        self.spec, self.standard, self.n_classes = spec, standard, n_classes
        variables = Variables.numbered(standard.data)
        self.n_covariates = 0 if spec.model == "u" else len(variables.roles)
        self.shift = standard.covariate_shift[: self.n_covariates]
        self.growth_basis, self.class_basis = (self._span(variables.predicting(each)) for each in ("growth", "class"))

        own: dict[str, list[bool]] = {segment: [] for segment in SEGMENTS.values()}
        for block in parameter_blocks(spec, variables):
            own[SEGMENTS.get(block.name, "family")] += [at < block.n_own for at in range(len(block.free))]
        if spec.model == "de":
            # DE is GP plus direct effects, which move the waves in ways that the growth factors cannot.
            through_growth = spec.n_factors * self.growth_basis.shape[1]
            own["effects"], own["direct"] = own["direct"][:through_growth], own["direct"][through_growth:]
        ends = accumulate(map(len, own.values()))
        self.segment = {name: slice(end - len(own[name]), end) for name, end in zip(own, ends, strict=True)}
        self.own = np.array([each for flags in own.values() for each in flags])

        # Class 0 is the reference: its logits are 0, and their index lies past the end.
        self.n_first = self.segment["logits"].start
        self.n_parameters = self.n_first + (n_classes - 1) * int(self.own.sum())
        self.index = np.tile(np.minimum(np.arange(len(self.own)), self.n_first), (n_classes, 1))
        self.index[0, self.n_first :] = self.n_parameters
        self.index[1:, self.own] = np.arange(self.n_first, self.n_parameters).reshape(n_classes - 1, self.own.sum())
        self.triangle = np.tril_indices(spec.n_random)
        self.cholesky_diagonal = self.segment["cholesky"].start + np.flatnonzero(self.triangle[0] == self.triangle[1])
        self.logit_slopes = slice(self.n_first, len(self.own) - 1)

    def _span(self, columns: list[int]) -> Floats:
        """Orthonormal combinations of the standard covariates that span these of the user's, whatever their coding."""
        if len(columns) >= self.n_covariates:
            return np.eye(self.n_covariates)
        span = np.linalg.qr(np.linalg.inv(self.standard.whitening)[:, columns]).Q
        rotation, triangle = np.linalg.qr(span[: len(columns)].T)
        return span @ (rotation * np.copysign(1, np.diag(triangle)))

    def rows(self, points: Floats) -> Floats:
        rows = points.take(self.index, axis=-1, mode="clip")
        rows[..., 0, self.n_first :] = 0
        return rows

    def points(self, rows: Floats) -> Floats:
        """The inverse of `rows`. Shared values are read from the first class."""
        rows = rows.copy()
        rows[..., self.n_first :] -= rows[..., :1, self.n_first :].copy()
        return self.gather(rows)

    def gather(self, rows: Floats) -> Floats:
        later = rows[..., 1:, self.own].reshape(*rows.shape[:-2], self.n_parameters - self.n_first)
        return np.ascontiguousarray(np.concatenate([rows[..., 0, : self.n_first], later], axis=-1))

    @cached_property
    def vanished(self) -> Floats:
        """Residual variances that count as 0."""
        share = COARSE_VARIANCE_FLOOR if self.spec.autocorrelated or self.spec.family.is_integrated else VARIANCE_FLOOR
        floors = share * self.standard.variances * self.spec.family.has_residuals
        return floors if self.spec.residuals == "wave" else np.full_like(floors, floors.min())

    @cached_property
    def floors(self) -> Floats:
        return np.maximum(self.vanished, self.standard.rounding)

    def unit(self, rows: Floats) -> Floats:
        """About 1, unless classes lie so far apart that little of the standard variance is left within them."""
        variances = self.residual_variances(rows).max(axis=(-1, -2))
        return np.minimum(10 * np.sqrt(variances), 1) if self.spec.family.has_residuals else np.ones_like(variances)

    def cholesky(self, rows: Floats) -> Floats:
        factor = np.zeros((*rows.shape[:-1], self.spec.n_random, self.spec.n_random))
        factor[(..., *self.triangle)] = rows[..., self.segment["cholesky"]]
        return factor

    def growth_covariance(self, rows: Floats) -> Floats:
        """Of the random factors."""
        factor = self.cholesky(rows)
        return factor @ np.swapaxes(factor, -1, -2)

    def residual_variances(self, rows: Floats) -> Floats:
        sds = rows[..., self.segment["residual_sds"]] if self.spec.family.has_residuals else 0 * rows[..., :1]
        return sds**2 + self.floors

    def outcome_covariance(self, rows: Floats) -> Floats:
        """Each class's counterpart of `standard.covariance`, but for autocorrelation."""
        residual = self.residual_variances(rows)[..., None] * np.eye(len(self.floors))
        if self.standard.data.personal_times:
            return residual
        loadings = self.loadings(rows)[..., : self.spec.n_random]
        return loadings @ self.growth_covariance(rows) @ np.swapaxes(loadings, -1, -2) + residual

    def loadings(self, rows: Floats) -> Floats:
        """At the waves, with any estimated time scores."""
        fixed = self.standard.wave_loadings
        return fixed + self._scores(rows)[..., None] * [0, 1] if self.spec.growth == "free" else fixed

    def _scores(self, rows: Floats) -> Floats:
        return rows[..., self.segment["scores"]] @ self.standard.departures.T / np.hypot(1, self.mean_offset[1])

    @cached_property
    def mean_offset(self) -> Floats:
        standard = self.standard
        return np.linalg.solve(standard.basis, standard.trend - standard.removed_trend) / standard.scale

    def parts(self, rows: Floats) -> dict[str, Floats]:
        """The parts of the core's full vector, before `mean_offset`. They are linear in the rows."""
        spec, standard, shape, n_waves = self.spec, self.standard, rows.shape[:-1], len(self.floors)
        values = {name: rows[..., where] for name, where in self.segment.items()}
        n_growth = self.growth_basis.shape[1]
        effects = values["effects"].reshape(*shape, spec.n_factors, n_growth) @ self.growth_basis.T
        means = values["means"].copy()
        if "effects" in spec.vary:
            # A shared mean holds where the user's covariates are 0, though its effects differ.
            means[..., spec.n_class_means :] += effects[..., spec.n_class_means :, :] @ self.shift
        n_effects = n_waves if spec.time_varying_effects == "wave" else 1
        varying = values["varying"].reshape(*shape, len(standard.varying_scales), n_effects) * np.ones(n_waves)
        parts = {
            "means": means,
            "effects": effects,
            "varying": np.concatenate([varying, values["bend"][..., None] * np.ones(n_waves)], axis=-2),
            "cholesky": self.cholesky(rows),
            "autocorrelation": values["autocorrelation"],
            "family": values["family"],
            "logits": np.concatenate([values["logits"][..., :-1] @ self.class_basis.T, values["logits"][..., -1:]], -1),
        }
        if spec.family.has_residuals:
            parts["residual_sds"] = values["residual_sds"] * np.ones(n_waves)
        if spec.model == "de":
            direct = values["direct"].reshape(*shape, n_waves - spec.n_factors, n_growth)
            direct = standard.departures @ (direct / np.hypot(1, self.shift @ self.growth_basis)) @ self.growth_basis.T
            parts["direct"] = np.concatenate([direct, direct @ self.shift[:, None]], axis=-1)
        if spec.growth == "free":
            parts["scores"] = self._scores(rows)
        return parts

    @cached_property
    def constraints(self) -> Constraints:
        """Unit rows reveal the matrix."""
        size = len(self.own)
        matrices = {name: part.reshape(size, part[0].size) for name, part in self.parts(np.eye(size)).items()}
        differing = frozenset(name for name, matrix in matrices.items() if matrix[self.own].any())
        offsets, length = place_parts(
            {name: each.shape[1] for name, each in matrices.items()}, differing, self.n_classes
        )
        links, weights, constants = [], [], np.zeros(length)
        for name, matrix in matrices.items():
            entries, places = np.nonzero(matrix)
            for k in range(self.n_classes if name in differing else 1):
                free = self.index[k, entries] < self.n_parameters
                links.append(np.column_stack([offsets[k, PARTS.index(name)] + places, self.index[k, entries]])[free])
                weights.append(matrix[entries, places][free])
        constants[offsets[:, :1] + np.arange(self.spec.n_factors)] = self.mean_offset
        return Constraints(
            n_parameters=self.n_parameters,
            n_random=self.spec.n_random,
            n_family=matrices["family"].shape[1],
            features=self.spec.core_features,
            differing=differing if self.n_classes > 1 else frozenset(),
            offsets=offsets,
            constants=constants,
            links=np.ascontiguousarray(np.concatenate(links), np.intc),
            weights=np.concatenate(weights),
            floors=self.floors,
        )
