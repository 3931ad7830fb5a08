"""A solution's estimates, moved a little along each direction of their sampling error."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gmmenum.enumeration.fits import Fit
from gmmenum.model.block import Block
from gmmenum.model.blocks import Variables, free_parameters, parameter_blocks
from gmmenum.model.parameters import Parameters, matrix_root
from gmmenum.model.spec import Spec
from gmmenum.threestep.classification import PERTURBATION


def perturbed_estimates(fit: Fit, variables: Variables) -> Iterator[Parameters]:
    """Plus and minus PERTURBATION times each column of a root of `fit.covariance`."""
    assert fit.covariance
    estimates, free = fit.solution().estimates, free_parameters(parameter_blocks(fit.spec, variables), fit.classes)
    # A parameter without a standard error stays where it is.
    covariance = np.nan_to_num(np.array(fit.covariance.matrix, float))
    moving = np.diag(covariance) > 0
    root = np.zeros((len(free), moving.sum()))
    root[moving] = matrix_root(covariance[np.ix_(moving, moving)])
    for column in PERTURBATION * root.T:
        for sign in (1, -1):
            blocks = {name: values.copy() for name, values in estimates.items()}
            for (block, index, k), step in zip(free, column, strict=True):
                value, (low, high) = estimates[block.name][k or 0][index], block.bounds_of(index)
                room = min(value - low, high - value) / 2
                for place in _places(fit.spec, block, index):
                    blocks[block.name][slice(None) if k is None else k, *place] = value + np.clip(
                        sign * step, -room, room
                    )
            yield Parameters.from_blocks(blocks)


def _places(spec: Spec, block: Block, index: tuple[int, ...]) -> list[tuple[Any, ...]]:
    """Every entry of a class's block that holds this parameter."""
    by_wave = {"residual_variances": spec.residuals, "time_varying_effects": spec.time_varying_effects}
    if by_wave.get(block.name) == "equal":
        return [(*index[:-1], slice(None))]
    return [index, index[::-1]] if block.name == "growth_covariance" else [index]
