"""The values of a model's parameters. One type serves as estimate, standard error and population."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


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
    """One array for each block of `blocks.py`, with the class first. Values that classes share are repeated."""

    growth_means: Floats
    growth_covariance: Floats
    residual_variances: Floats  # 0 in a family that has none
    class_logits: Floats
    class_effects: Floats | None = None
    growth_effects: Floats | None = None
    wave_effects: Floats | None = None
    further: dict[str, Floats] = field(default_factory=dict)  # the blocks that only some shapes and families have

    @classmethod
    def from_blocks(cls, blocks: Mapping[str, Any]) -> "Parameters":
        further = {name: np.array(value, float) for name, value in blocks.items() if value is not None}
        usual = {each.name: further.pop(each.name) for each in fields(cls) if each.name in further}
        return cls(**usual, further=further)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(cls.from_blocks, core_schema.dict_schema())

    def as_dict(self) -> dict[str, Floats | None]:
        return {each.name: getattr(self, each.name) for each in fields(self)[:-1]} | self.further

    def items(self) -> Iterator[tuple[str, Floats]]:
        return ((name, value) for name, value in self.as_dict().items() if value is not None)

    def __getitem__(self, name: str) -> Floats:
        return self.further[name] if name in self.further else getattr(self, name)

    @property
    def n_classes(self) -> int:
        return len(self.growth_means)

    def priors(self, covariates: Floats) -> Floats:
        """Class probabilities before the outcomes are seen, (N, K)."""
        if self.class_effects is None:
            return np.broadcast_to(softmax(self.class_logits), (len(covariates), self.n_classes))
        return softmax(self.class_logits[:, None] + self.class_effects @ covariates.T, axis=0).T
