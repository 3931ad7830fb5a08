"""One of a design's data sets, as a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gmmenum.data.request import Request
from gmmenum.errors import InputError
from gmmenum.model.observations import Indices, Observations
from gmmenum.montecarlo.design import PopulationDesign, read_design
from gmmenum.montecarlo.plan import plan_design


def generate_table(design: Path, seed: int, slices: Mapping[str, str], replication: int) -> pd.DataFrame:
    if replication < 1:
        raise InputError("--replication must be 1 or more.")
    plan = plan_design(design, seed, slices, reps=1)
    task = plan.task(next(iter(plan.populations)), replication)
    return as_table(read_design(design, {}).population, *task.draw(task.generator()))


def as_table(design: PopulationDesign, data: Observations, classes: Indices) -> pd.DataFrame:
    """A row for each person or, with personal times, for each visit."""
    by_visit = {"y": data.values} | {each.name: data.time_varying[:, at] for at, each in enumerate(design.time_varying)}
    by_person: dict[str, Any] = {
        each.name: values.astype(int) if each.kind == "binary" else values
        for each, values in zip(design.covariates, data.covariates.T, strict=True)
    }
    by_person |= {} if data.weights is None else {"weight": data.weights}
    groups = {"cluster": data.clusters, "stratum": data.strata, "true_class": classes}
    by_person |= {name: values + 1 for name, values in groups.items() if values is not None}
    if data.personal_times:
        repeated = {name: values[data.person] for name, values in by_person.items()}
        return pd.DataFrame({"id": data.person + 1, "time": data.visit_times} | by_visit | repeated)
    waves = {
        f"{name}{j}": wave for name, values in by_visit.items() for j, wave in enumerate(data.by_wave(values).T, 1)
    }
    return pd.DataFrame({"id": np.arange(1, len(data) + 1)} | waves | by_person)


def request_for(design: PopulationDesign) -> Request:
    """The data options with which `fit` reads that table."""

    def columns(name: str) -> str:
        return name if design.personal_times else f"{name}1..{name}{len(design.times)}"

    def predicting(role: str) -> tuple[str, ...]:
        return tuple(each.name for each in design.covariates if each.predicts == role)

    layout: dict[str, Any] = {"waves": (columns("y"),), "times": tuple(f"{time:.15g}" for time in design.times)}
    return Request(
        **({"outcome": "y", "time": "time", "id": "id"} if design.personal_times else layout),
        covariates=predicting("both"),
        class_covariates=predicting("class"),
        growth_covariates=predicting("growth"),
        time_varying=tuple(columns(each.name) for each in design.time_varying),
        weight="weight" if design.survey.oversampling or design.survey.weight_spread else None,
        cluster="cluster" if design.survey.cluster_size else None,
        strata="stratum" if design.survey.strata else None,
    )
