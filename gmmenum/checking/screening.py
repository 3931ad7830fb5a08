"""Fitting the rivals, and what is kept of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from gmmenum.checking.candidate import Candidate, Changes
from gmmenum.checking.groups import Component, least_distinctness
from gmmenum.checking.rivals import Choice, choices, measurement
from gmmenum.checking.stepwise import Stepwise
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.standardise import standardise
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Indices, Observations
from gmmenum.wording import listed

FURTHEST = 8  # classes, where the user set no range
MOST_PEOPLE, SUBSAMPLE = 8000, 5000


@dataclass(frozen=True)
class Screened:
    """One model, from one class up."""

    names: tuple[str, ...]  # of the choices that free it
    changes: Changes
    bics: list[float]
    solutions: list[list[Component]]  # empty where BIC is infinite

    @classmethod
    def of(cls, names: tuple[str, ...], candidate: Candidate) -> "Screened":
        bics = candidate.bics
        return cls(
            names,
            candidate.changes,
            bics,
            [candidate.components(k) if isfinite(bic) else [] for k, bic in enumerate(bics, 1)],
        )

    def bic(self, count: int) -> float:
        return self.bics[count - 1] if count <= len(self.bics) else np.inf

    def for_one_class(self) -> "Screened":
        """What may differ between classes is then idle. It is always the last change."""
        idle = bool(self.names) and self.changes[-1][0] == "vary"
        return replace(self, names=self.names[:-1], changes=self.changes[:-1]) if idle else self

    def is_distinct(self, count: int, enough: float) -> bool:
        return isfinite(self.bic(count)) and least_distinctness(self.solutions[count - 1]) >= enough

    @property
    def classes(self) -> int:
        return 1 + self.bics.index(min(self.bics))

    @property
    def name(self) -> str:
        return listed(self.names) or "as stated"


@dataclass(frozen=True)
class Screening:
    models: list[Screened]  # the lowest BIC first
    base: Screened  # the stated model or, where the outcome calls for it, its censored, ordinal or count form
    measurement: str  # then, what calls for it
    people: Indices  # on whom they were fitted
    likeliest: Callable[[Screened, int], Indices] | None = None

    @property
    def comparable(self) -> bool:
        return not self.base.changes


def screen(
    data: Observations,
    settings: Settings,
    given: Collection[str],
    fits: Sequence[Fit],
    count: int,
    workers: Workers,
    progress: Callable[[], None],
) -> Screening | None:
    """`count` is the one to be checked. None where not even the stated model can be fitted without covariates."""
    people = np.arange(len(data))
    stated = replace(settings.spec, model="u", vary=tuple(part for part in settings.spec.vary if part != "effects"))
    data = replace(data, covariates=data.covariates[:, :0], roles=())
    measured = measurement(data, stated, given)
    if len(data) > MOST_PEOPLE:
        # A draw from the sorted people does not depend on the order of the rows.
        people = np.random.default_rng(settings.seed).permutation(standardise(data, stated).order)[:SUBSAMPLE]
        data = data.take(people)
    counts, furthest = (min(count, 3), settings.most_classes), settings.most_classes if "classes" in given else FURTHEST
    for base in [*([frozenset([measured])] if measured else []), frozenset[Choice]()]:
        search = Stepwise(data, stated, settings, counts, workers, progress)
        search.fit([base])
        if start := search.tried[base]:
            search.run(base, choices(data, start.spec, given))
            search.search_further(2, furthest, base)
            break
    else:
        return None
    models = {
        key: Screened.of(tuple(each.name for each in sorted(key, key=Choice.place)), candidate)
        for key, candidate in search.candidates.items()
    }
    for fit in fits if not base else ():
        # The table's own search was longer.
        if (fit.model, fit.n, fit.degenerate) == ("u", len(data), False) and isfinite(models[base].bic(fit.classes)):
            models[base].bics[fit.classes - 1] = min(fit.bic or np.inf, models[base].bic(fit.classes))
    by_changes = {candidate.changes: candidate for candidate in search.candidates.values()}
    return Screening(
        sorted(models.values(), key=lambda model: (round(min(model.bics), 1), len(model.changes))),
        models[base],
        "".join(each.cause for each in base),
        people,
        lambda model, k: by_changes[model.changes].posteriors(k).argmax(axis=1),
    )
