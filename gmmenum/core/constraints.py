"""A model, as the compiled core reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from gmmenum.core.grouping import Ints
from gmmenum.model.parameters import Floats

# Of one class's full parameter vector. `Class` in parameters.pxi gives their shapes.
PARTS = (
    "means",
    "effects",
    "direct",
    "varying",
    "scores",
    "cholesky",
    "residual_sds",
    "autocorrelation",
    "family",
    "logits",
)


@dataclass(frozen=True)
class Constraints:
    """The full parameter vector is `constants` plus a sparse matrix times the free parameters."""

    n_parameters: int
    n_random: int
    n_family: int
    features: frozenset[str]
    differing: frozenset[str]  # the parts that each class has for itself
    offsets: Ints  # (n_classes, len(PARTS)): where each part begins; -1 for one that the model lacks
    constants: Floats
    links: Ints  # (n_links, 2): the matrix's row and column
    weights: Floats  # (n_links,)
    floors: Floats  # the least residual variance of each wave


def place_parts(sizes: Mapping[str, int], differing: frozenset[str], n_classes: int) -> tuple[Ints, int]:
    """`Constraints.offsets`, and the length of the full vector."""
    offsets, length = np.full((n_classes, len(PARTS)), -1, np.intc), 0
    for name, size in sizes.items():
        own = name in differing
        offsets[:, PARTS.index(name)] = length + own * size * np.arange(n_classes)
        length += size * (n_classes if own else 1)
    return offsets, length


@cache
def quadrature_nodes(n_nodes: int, n_random: int) -> Floats:
    """Two product rules, with 2 and `n_nodes` nodes in each dimension, as `Quadrature` in quadrature.pxi holds them."""
    rules = []
    for count in 2, n_nodes:
        nodes, weights = hermegauss(count)
        logs = np.log(weights / weights.sum()) + nodes**2 / 2
        indices = np.array(list(product(range(count), repeat=n_random)), np.intp).reshape(count**n_random, n_random)
        rules.append(np.column_stack([nodes[indices], logs[indices].sum(axis=1)]))
    return np.concatenate(rules)
