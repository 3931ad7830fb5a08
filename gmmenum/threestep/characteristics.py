"""A paper's first table: the people of each most likely class, described without any correction."""

import numpy as np

from gmmenum.threestep.classification import Classification
from gmmenum.threestep.findings import Characteristic
from gmmenum.threestep.variables import Variable


def characteristics(classification: Classification, variable: Variable) -> list[Characteristic]:
    """One row for a number, and one for each level of a category."""
    seen = variable.seen
    known, n_missing = variable.among(seen), int((~seen).sum())
    weights, assigned = classification.survey.weights[seen], classification.assigned[seen]
    groups = [*(assigned == k for k in range(classification.n_classes)), np.ones(len(weights), bool)]
    parts = [(known.values[group], weights[group] / weights[group].sum()) for group in groups]
    if known.levels is not None:
        return [
            Characteristic(
                known.name,
                level,
                n_missing,
                [int((values == at).sum()) for values, _ in parts],
                [float(shares @ (values == at)) if len(values) else np.nan for values, shares in parts],
                None,
            )
            for at, level in enumerate(known.levels)
        ]
    means = [float(shares @ values) if len(values) else np.nan for values, shares in parts]
    sds = [
        float(np.sqrt(shares @ (values - mean) ** 2 * len(values) / (len(values) - 1))) if len(values) > 1 else np.nan
        for (values, shares), mean in zip(parts, means, strict=True)
    ]
    return [Characteristic(known.name, None, n_missing, [len(values) for values, _ in parts], means, sds)]
