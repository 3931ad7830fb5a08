"""Summaries of a simulation's replications."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gmmenum.enumeration.criteria import MAIN
from gmmenum.errors import InputError
from gmmenum.montecarlo.anova import Effect, mixed_anova
from gmmenum.montecarlo.plan import MOST_DATA_SETS, About, Condition
from gmmenum.montecarlo.store import Store, connect

BETWEEN = ["separation", "n", "pseudo_r2"]
WITHIN = ["vary", "model"]
ENOUGH_POWER = 80


@dataclass(frozen=True)
class Outcome:
    about: About
    replications: pd.DataFrame  # one row for each data set, `vary` and model
    cells: pd.DataFrame  # one row for each condition, `vary`, model and criterion; rates in percent
    anova: pd.DataFrame
    refusals: list[str]  # the reason for each data set that could not be analysed

    def smallest_n(self) -> pd.DataFrame:
        """For each criterion, the smallest N tried at which it is right often enough."""
        enough = self.cells.assign(smallest_n=self.cells["n"].where(self.cells["correct"] >= ENOUGH_POWER))
        keys = ["separation", "pseudo_r2", *WITHIN, "criterion"]
        return enough.groupby(keys, sort=False, dropna=False)["smallest_n"].min().astype("Int64").reset_index()


def read_outcome(path: Path) -> Outcome:
    """Everything that a store holds, finished or not."""
    with connect(path) as store:
        about, conditions = store.about(), store.conditions()
        if not conditions:
            raise InputError(f"{path} holds no finished replication yet.")
        return summarise(store, conditions, MOST_DATA_SETS, about)


def summarise(store: Store, conditions: Sequence[Condition], most: int, about: About) -> Outcome:
    replications = pd.concat([_read(store, condition, most) for condition in conditions], ignore_index=True)
    criteria = [name for name in MAIN if name in replications]
    picks = replications.melt(
        [*BETWEEN, *WITHIN, "failed_fits", "degenerate_fits"], criteria, "criterion", "pick", ignore_index=False
    )
    if about.purpose != "study":
        first = replications[replications["model"] == replications["model"].iloc[0]]
        advice = first[[*BETWEEN, "vary", "failed_fits", "degenerate_fits"]]
        picks = pd.concat(
            [advice.assign(model="recommended", criterion="recommendation", pick=first["recommended"]), picks]
        )
    picks = picks.sort_index(kind="stable")
    gap = picks["pick"].astype(float) - about.true_classes
    rates = {"under": gap < 0, "correct": gap == 0, "over": gap > 0, "undecided": gap.isna()}
    groups = picks.assign(**{name: 100.0 * which for name, which in rates.items()}).groupby(
        [*BETWEEN, *WITHIN, "criterion"], sort=False, dropna=False
    )
    cells = pd.concat(
        [
            groups.size().rename("replications"),
            groups[list(rates)].mean(),
            groups[["failed_fits", "degenerate_fits"]].sum(),
        ],
        axis=1,
    ).reset_index()
    # A study may be named after its file, whose name need not be text.
    cells.insert(0, "study", about.study.encode(errors="replace").decode())
    cells.insert(
        cells.shape[1] - 2, "mc_error", np.sqrt(cells["correct"] * (100 - cells["correct"]) / cells["replications"])
    )
    refused = replications.dropna(subset="error").drop_duplicates([*BETWEEN, "replication"])
    anova = _anova(replications, criteria, about)
    return Outcome(about, replications.drop(columns="error"), cells, anova, refused["error"].tolist())


def _read(store: Store, condition: Condition, most: int) -> pd.DataFrame:
    rows = [
        {**asdict(condition), "replication": number, "vary": row["vary"], "model": row["model"], **row["choices"]}
        | {name: row[name] for name in ("recommended", "confidence", "failed_fits", "degenerate_fits")}
        | {f"loglik_{k}": loglik for k, loglik in enumerate(row["logliks"], 1)}
        | {"error": row.get("error")}
        for number, record in store.records(condition, most)
        for row in record
    ]
    frame = pd.DataFrame(rows)
    return frame.astype(
        {name: "Int64" for name in (*MAIN, "recommended") if name in frame} | {"separation": float, "pseudo_r2": float}
    )


def _anova(replications: pd.DataFrame, criteria: list[str], about: About) -> pd.DataFrame:
    shape = [replications[name].nunique(dropna=False) for name in (*BETWEEN, "replication", *WITHIN)]
    rows = []
    if about.purpose == "study" and shape[len(BETWEEN)] > 1 and np.prod(shape) == len(replications):
        for name in criteria:
            correct = 1.0 * (replications[name].fillna(0).to_numpy(int) == about.true_classes).reshape(shape)
            rows += [{"criterion": name, **asdict(effect)} for effect in mixed_anova(correct, BETWEEN, WITHIN)]
    return pd.DataFrame(rows, columns=["criterion", *Effect.__annotations__])
