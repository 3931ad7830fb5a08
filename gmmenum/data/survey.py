"""Sampling weights, clusters and strata."""

from dataclasses import dataclass

import numpy as np

from gmmenum.data.cells import Cells
from gmmenum.data.people import Mask, People
from gmmenum.data.request import Request
from gmmenum.errors import InputError
from gmmenum.model.observations import Indices
from gmmenum.model.parameters import Floats

ONE_EACH = "Give each person the same value on all of their rows."


@dataclass(frozen=True)
class Survey:
    """For everyone in the input, with NaN where missing. Clusters and strata are ranks among their labels."""

    weights: Floats | None
    clusters: Floats | None
    strata: Floats | None

    @property
    def unusable(self) -> dict[str, Mask]:
        """Who must be left out, by reason."""
        parts = {"a missing weight": self.weights, "a missing cluster": self.clusters, "a missing stratum": self.strata}
        reasons = {reason: np.isnan(values) for reason, values in parts.items() if values is not None}
        return reasons if self.weights is None else {"a weight of zero": self.weights == 0} | reasons

    def among(self, used: Mask) -> tuple[Floats | None, Indices | None, Indices | None]:
        """The weights, clusters and strata of these people."""
        strata = None if self.strata is None else _numbered(self.strata[used])
        clusters = None if self.clusters is None else _numbered(self.clusters[used])
        if clusters is not None and strata is not None:
            # Surveys often number the clusters afresh in each stratum.
            clusters = _numbered(strata * len(clusters) + clusters)
        return None if self.weights is None else self.weights[used], clusters, strata


def read_survey(cells: Cells, request: Request, people: People) -> Survey:
    return Survey(
        _weights(cells, cells.table.find(request.weight, "--weight"), people) if request.weight else None,
        _groups(cells, cells.table.find(request.cluster, "--cluster"), people, "cluster") if request.cluster else None,
        _groups(cells, cells.table.find(request.strata, "--strata"), people, "stratum") if request.strata else None,
    )


def _weights(cells: Cells, column: int, people: People) -> Floats:
    weights = cells.numbers(column)
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        raise InputError(
            f"{cells.place(column, row)}: the weight {weights[row]:g} is negative. Correct it or, if it is a code for "
            "no weight, declare it with --missing."
        )
    cells.check_for_codes([column], weights[:, None], may_be_scale=False)
    return people.own(weights, cells, column, "weight", ONE_EACH)


def _groups(cells: Cells, column: int, people: People, noun: str) -> Floats:
    indices, texts = cells.texts(column)
    cells.check_labels_for_codes(column, indices, texts, may_be_scale=False)
    ranks = np.append(texts.to_numpy().argsort().argsort(), np.nan)[indices]
    return people.own(ranks, cells, column, noun, ONE_EACH)


def _numbered(values: Floats | Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def check_design(clusters: Indices | None, strata: Indices | None) -> None:
    """Standard errors come from the differences between the clusters of a stratum."""
    if clusters is not None and clusters.max() == 0:
        raise InputError(
            "Everyone analysed is in a single cluster, and standard errors need two or more. Check the column, or "
            "leave --cluster out."
        )
    if strata is not None and strata.max() == (len(strata) - 1 if clusters is None else clusters.max()):
        raise InputError(
            f"No stratum has two {'people' if clusters is None else 'clusters'}, so there can be no standard errors. "
            "Check that --cluster and --strata are not swapped, merge strata, or leave --strata out."
        )
