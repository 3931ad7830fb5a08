"""The values of a model's parameters. One type serves as estimate, standard error and population."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def polynomial(times: Floats, n_factors: int) -> Floats:
    """The loadings 1, t, t², ... along a new last axis."""
    return np.vander(times.ravel(), n_factors, increasing=True).reshape(*times.shape, n_factors)


def softmax(logits: Floats, axis: int = -1) -> Floats:
    weights: Floats = np.exp(logits - logits.max(axis=axis, keepdims=True))
    weights /= weights.sum(axis=axis, keepdims=True)
    return weights


def matrix_root(covariance: Floats) -> Floats:
    """R with R R' = covariance, which may be singular or badly scaled. It is continuous in its argument."""
    scales = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 1e-200))[..., None]
    values, vectors = np.linalg.eigh(covariance / scales / np.swapaxes(scales, -1, -2))
    root: Floats = scales * (vectors * np.sqrt(np.maximum(values, 0))[..., None, :]) @ np.swapaxes(vectors, -1, -2)
    return root


@dataclass(frozen=True)
class Parameters:
    """K classes, q growth factors, T waves (1 with personal times) and P covariate columns.

    Values that classes share are repeated.
    """

    growth_means: Floats  # (K, q)
    growth_covariance: Floats  # (K, q, q)
    residual_variances: Floats  # (K, T)
    class_logits: Floats  # (K,)
    class_effects: Floats | None = None  # (K, P)
    growth_effects: Floats | None = None  # (K, q, P)
    wave_effects: Floats | None = None  # (K, T, P)

    @classmethod
    def from_lists(cls, values: Mapping[str, Any]) -> "Parameters":
        return cls(**{name: np.array(value, float) for name, value in values.items() if value is not None})

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls.from_lists, core_schema.dict_schema())

    def items(self) -> Iterator[tuple[str, Floats]]:
        return ((field.name, value) for field in fields(self) if (value := getattr(self, field.name)) is not None)

    @property
    def n_classes(self) -> int:
        return len(self.growth_means)

    @property
    def n_factors(self) -> int:
        return int(self.growth_means.shape[1])

    def priors(self, covariates: Floats) -> Floats:
        """Class probabilities before the outcomes are seen, (N, K)."""
        if self.class_effects is None:
            return np.broadcast_to(softmax(self.class_logits), (len(covariates), self.n_classes))
        return softmax(self.class_logits[:, None] + self.class_effects @ covariates.T, axis=0).T

    def means(self, k: int, loadings: Floats, covariates: Floats) -> Floats:
        """Class k's expected outcomes, (N, T). `loadings` is (T, q) or (N, T, q)."""
        factors = np.broadcast_to(self.growth_means[k], (len(covariates), self.n_factors))
        if self.growth_effects is not None:
            factors = factors + covariates @ self.growth_effects[k].T
        means = trajectories(factors, loadings)
        return means if self.wave_effects is None else means + covariates @ self.wave_effects[k].T


def trajectories(factors: Floats, loadings: Floats) -> Floats:
    """Each person's curve, (N, T), from growth factors (N, q) and loadings (T, q) or (N, T, q)."""
    return factors @ loadings.T if loadings.ndim == 2 else (loadings @ factors[:, :, None])[:, :, 0]
