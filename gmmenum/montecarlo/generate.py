"""One of a design's data sets, as a table."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gmmenum.errors import InputError
from gmmenum.montecarlo.design import read_design
from gmmenum.montecarlo.plan import plan_design


def generate_table(design: Path, seed: int, slices: Mapping[str, str], replication: int) -> pd.DataFrame:
    if replication < 1:
        raise InputError("--replication must be 1 or more.")
    plan = plan_design(design, seed, slices, reps=1)
    task = plan.task(next(iter(plan.populations)), replication)
    data, classes = task.draw(task.generator())
    columns = {"id": range(1, len(data) + 1)} | {f"y{j}": wave for j, wave in enumerate(data.by_wave(data.values).T, 1)}
    for covariate, values in zip(read_design(design, {}).population.covariates, data.covariates.T, strict=True):
        columns[covariate.name] = values.astype(int) if covariate.kind == "binary" else values
    return pd.DataFrame(columns | {"true_class": classes + 1})
