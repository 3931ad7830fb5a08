"""The table of a model's parameter blocks. Counts, labels, stored shapes and the optimiser's layout follow from it."""

from dataclasses import dataclass
from functools import lru_cache
from math import inf

import numpy as np

from gmmenum.model.block import Block
from gmmenum.model.growth import fixed_scores
from gmmenum.model.observations import Observations, Role
from gmmenum.model.spec import Spec


@dataclass(frozen=True)
class Variables:
    """What the parameters are named after."""

    waves: tuple[str, ...]
    times: tuple[float, ...]  # empty with personal times
    covariates: tuple[str, ...] = ()  # columns, with dummies spelt out
    roles: tuple[Role, ...] = ()
    time_varying: tuple[str, ...] = ()
    levels: tuple[
        tuple[str, int, tuple[str, ...]], ...
    ] = ()  # of each categorical covariate, after its name and first column

    @classmethod
    def numbered(cls, data: Observations) -> "Variables":
        def names(stem: str, count: int) -> tuple[str, ...]:
            return tuple(f"{stem}{number + 1}" for number in range(count))

        times = () if data.wave_times is None else tuple(data.wave_times.tolist())
        varying = names("z", data.time_varying.shape[1])
        return cls(names("y", data.n_waves), times, names("x", data.n_covariates), data.roles, varying)

    def predicting(self, target: Role) -> list[int]:
        return [column for column, role in enumerate(self.roles) if role in (target, "both")]


@lru_cache(maxsize=256)
def parameter_blocks(spec: Spec, variables: Variables) -> tuple[Block, ...]:
    """The class logits come last, and the reference class has none."""
    factors, waves, covariates = spec.basis.factors, variables.waves, variables.covariates
    note = spec.family.variance_note
    n_factors, n_waves, random = len(factors), len(waves), factors[: spec.n_random]

    def block(
        name: str, shape: tuple[int, ...], free: dict[tuple[int, ...], str], part: str, low: float = -inf
    ) -> Block:
        return Block(name, shape, free, len(free) * (part in spec.vary), (low, inf))

    means: dict[tuple[int, ...], str] = {(a,): f"{factor} mean" for a, factor in enumerate(factors)}
    covariances: dict[tuple[int, ...], str] = {
        (a, b): f"{late} variance{note}" if a == b else f"{early}-{late} covariance{note}"
        for a, late in enumerate(random)
        for b, early in enumerate(random[: a + 1])
    }
    where = [f" of {wave}" for wave in waves] if spec.residuals == "wave" else [""]
    residuals: dict[tuple[int, ...], str] = {(j,): f"residual variance{each}{note}" for j, each in enumerate(where)}
    blocks = [
        Block("growth_means", (n_factors,), means, spec.n_class_means),
        block("growth_covariance", (n_factors, n_factors), covariances, "covariance", 0),
        block("residual_variances", (n_waves,), residuals if spec.family.has_residuals else {}, "residuals", 0),
    ]
    if spec.model != "u":
        name, targets = ("wave_effects", waves) if spec.model == "de" else ("growth_effects", factors)
        effects: dict[tuple[int, ...], str] = {
            (j, column): f"{target} on {covariates[column]}"
            for column in variables.predicting("growth")
            for j, target in enumerate(targets)
        }
        blocks.append(block(name, (len(targets), len(covariates)), effects, "effects"))
    if variables.time_varying:
        targets = waves if spec.time_varying_effects == "wave" else ("outcome",)
        effects = {
            (z, j): f"{target} on {name}"
            for z, name in enumerate(variables.time_varying)
            for j, target in enumerate(targets)
        }
        blocks.append(Block("time_varying_effects", (len(variables.time_varying), n_waves), effects))
    if spec.growth == "free":
        fixed = fixed_scores(np.array(variables.times), spec.time_origin)
        scores: dict[tuple[int, ...], str] = {
            (j,): f"time score of {wave}" for j, wave in enumerate(waves) if j not in fixed
        }
        blocks.append(Block("time_scores", (n_waves,), scores))
    if spec.autocorrelated:
        label = f"residual correlation at lag {spec.constants.lag:.4g}"
        blocks.append(Block.scalar("autocorrelation", label, (-1 if spec.constants.whole_lags else 0, 1)))
    if spec.transform == "estimated":
        blocks.append(Block.scalar("bend", "bend of the transform", (-1, 1)))
    blocks += spec.family.blocks(factors, spec.n_random)
    if spec.model != "u":
        effects = {(column,): f"log odds on {covariates[column]}" for column in variables.predicting("class")}
        blocks.append(Block("class_effects", (len(covariates),), effects, len(effects)))
    return (*blocks, Block.scalar("class_logits", "log odds", (-inf, inf), own=True))


def free_parameters(blocks: tuple[Block, ...], n_classes: int) -> list[tuple[Block, tuple[int, ...], int | None]]:
    """Each free parameter's block, index and class; None for a shared one. The last class is the reference."""
    return [
        (block, index, k)
        for block in blocks
        for at, index in enumerate(block.free)
        for k in (range(n_classes - block.name.startswith("class_")) if at < block.n_own else [None])
    ]


def count_parameters(blocks: tuple[Block, ...], n_classes: int) -> int:
    return sum(len(each.free) + (n_classes - 1 - each.name.startswith("class_")) * each.n_own for each in blocks)
