"""The parameter blocks that a design states outright, checked against the model's own table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gmmenum.errors import InputError
from gmmenum.model.block import Block
from gmmenum.model.blocks import Variables, parameter_blocks
from gmmenum.model.growth import fixed_scores
from gmmenum.model.parameters import Floats
from gmmenum.model.spec import Spec

FROM_EFFECT_SIZES = ("growth_means", "growth_covariance", "class_logits")


def stated_blocks(spec: Spec, variables: Variables, stated: Mapping[str, Any], n_classes: int) -> dict[str, Floats]:
    """Each with the class first. Residual variances may be absent, since the reliability can set them."""
    blocks = {each.name: each for each in parameter_blocks(spec, variables) if each.name not in FROM_EFFECT_SIZES}
    if not spec.family.has_residuals:
        del blocks["residual_variances"]
    for name in sorted(stated.keys() - blocks.keys()):
        raise InputError(f"this model has no {name}. It has {', '.join(blocks) or 'nothing to state here'}.")
    for name in sorted(blocks.keys() - stated.keys() - {"residual_variances"}):
        if blocks[name].free:
            raise InputError(f"this model needs a value for {name}.")
    values = {
        name: _by_class(block, stated.get(name, 0), n_classes)
        for name, block in blocks.items()
        if name in stated or not block.free
    }
    _check_fixed_values(spec, variables, values, n_classes)
    return values


def _by_class(block: Block, value: Any, n_classes: int) -> Floats:
    may_differ = bool(block.n_own) or block.name == "residual_variances"
    try:
        values = np.broadcast_to(np.array(value, float), (n_classes, *block.shape)).copy()
    except ValueError:
        shape = f"a list of {block.shape[-1]}" if block.shape else "one number"
        raise InputError(f"{block.name} takes {shape}{', or one such for each class' * may_differ}.") from None
    if not may_differ and np.ptp(values, axis=0).any():
        raise InputError(f"{block.name} is shared by the classes, so give it once.")
    low, high = block.bounds
    # A share of 0 is a simpler model, but any other bound is no model at all.
    if not ((values > low) | (values == 0) & (block.bounds == (0, 1))).all() or (values >= high).any():
        raise InputError(f"{block.name} must lie above {low:g}{f' and below {high:g}' * bool(np.isfinite(high))}.")
    return values


def _check_fixed_values(spec: Spec, variables: Variables, values: dict[str, Floats], n_classes: int) -> None:
    # What a family cannot hold changes on its way to the core and back.
    raw = spec.family.to_raw(values, n_classes, spec.n_random)
    for name, held in spec.family.from_raw(raw, np.eye(spec.n_factors, spec.n_random)).items():
        if not np.allclose(held, values[name], rtol=1e-3, atol=1e-4):
            nearest = np.round(held[0], 4).tolist()
            raise InputError(f"this model cannot have {name} = {values[name][0].tolist()}. It could have {nearest}.")
    if spec.growth == "free":
        times = np.array(variables.times)
        for wave in fixed_scores(times, spec.time_origin):
            if not np.isclose(values["time_scores"][0, wave], score := times[wave] - spec.time_origin):
                raise InputError(f"time_scores must be {score:g} at wave {wave + 1}, to fix the scale of time.")
