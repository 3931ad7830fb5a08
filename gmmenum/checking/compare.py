"""Ranking many models within classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import isfinite

from gmmenum.checking.candidate import Candidate
from gmmenum.checking.grid import canonical, grid
from gmmenum.checking.groups import distinct_groups
from gmmenum.checking.judge import DECISIVE, DISTINCT, Support
from gmmenum.checking.recommend import describe_groups
from gmmenum.checking.rivals import Choice, choices, measurement
from gmmenum.checking.screening import Screened
from gmmenum.checking.stability import stability
from gmmenum.checking.stepwise import Stepwise
from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import Spec
from gmmenum.wording import classes, counted, listed

LEAST_GOOD = 5  # models


@dataclass(frozen=True)
class Ranked:
    spec: Spec
    n_parameters: int  # at `classes`
    classes: int  # the count with the lowest BIC
    bic: float
    groups: int  # that those classes form
    bics: list[float | None]  # from one class up; None where a count was not fitted or has no distinct solution


@dataclass(frozen=True)
class Solution:
    rank: int  # of its model, from 1
    classes: int
    bic: float
    shares: list[float]
    groups: list[list[int]]
    stability: list[float]  # empty for one class
    command: str


@dataclass(frozen=True)
class Ranking:
    """Models whose BICs compare, the lowest first."""

    measure: str
    models: list[Ranked]
    classes: int  # the count that they support
    verdict: str
    solutions: list[
        Solution
    ]  # the lowest BIC's and, if that has more classes than are supported, the best with so many


def rank_models(
    data: Observations,
    settings: Settings,
    lists: Mapping[str, Sequence[object]],
    command: Callable[[Spec, int], str],
    workers: Workers,
    progress: Callable[[], None],
) -> list[Ranking]:
    """One ranking for each measure. Without lists, the check's stepwise search adds to the default grid."""
    stated, models = settings.spec, grid(data, settings.spec, lists)
    is_slow = all(replace(stated, **dict(changes)).family.is_integrated for changes in models)  # type: ignore[arg-type]
    most = settings.most_classes
    search = Stepwise(
        data,
        stated,
        settings,
        (max(min(3, most), settings.least_classes) if is_slow else most, most),
        workers,
        progress,
    )
    if not lists:
        measured = measurement(data, stated, ())
        base = frozenset(filter(None, [measured]))
        search.fit([base])
        if start := search.tried[base]:
            search.run(base, choices(data, start.spec, ()))
    done = {canonical(each.spec) for each in search.candidates.values()}
    search.fit([frozenset([Choice("growth", "", changes)]) for changes, spec in models.items() if spec not in done])
    search.search_further(LEAST_GOOD, most)
    candidates = list({canonical(each.spec): each for each in reversed(search.candidates.values())}.values())[::-1]
    if not candidates:
        raise InputError("None of these models can be fitted: the data have too few people or waves for them.")

    by_measure = sorted(candidates, key=lambda each: (_measure(each.spec), round(min(each.bics), 2)))
    return [
        _ranking(measure, list(own), settings, command, workers, progress)
        for measure, own in groupby(by_measure, lambda each: _measure(each.spec))
    ]


def _measure(spec: Spec) -> str:
    return (
        "probabilities"
        if not spec.family.has_residuals
        else "censored densities"
        if spec.family.is_integrated
        else "densities"
    )


def _ranking(
    measure: str,
    candidates: list[Candidate],
    settings: Settings,
    command: Callable[[Spec, int], str],
    workers: Workers,
    progress: Callable[[], None],
) -> Ranking:
    screened = [Screened.of((), each) for each in candidates]
    support = Support(screened)
    models = [
        Ranked(
            spec=candidate.spec,
            n_parameters=candidate.problem.layout(model.classes).n_parameters,
            classes=model.classes,
            bic=min(model.bics),
            groups=len(distinct_groups(model.solutions[model.classes - 1], DISTINCT)),
            bics=[bic if isfinite(bic := model.bic(k)) else None for k in range(1, settings.most_classes + 1)],
        )
        for candidate, model in zip(candidates, screened, strict=True)
    ]
    count, solutions = max(support.count(), settings.least_classes), list[Solution]()
    for k, model in {count: support.at(count), screened[0].classes: screened[0]}.items():
        rank = next(at for at, each in enumerate(screened) if each is model)
        if isfinite(model.bic(k)):
            parts = model.solutions[k - 1]
            groups = [list(each.classes) for each in distinct_groups(parts, DISTINCT)]
            stable = stability(candidates[rank], k, settings, workers, progress) if k > 1 else []
            shares = [each.share for each in parts]
            solutions.insert(
                0, Solution(rank + 1, k, model.bic(k), shares, groups, stable, command(candidates[rank].spec, k))
            )
    return Ranking(
        measure,
        models,
        count,
        f"{_agreement(models)} {describe_groups(support)} The models support {classes(count)}.",
        solutions,
    )


def _agreement(models: Sequence[Ranked]) -> str:
    # With one class, what may differ between classes makes no other model.
    same = dict[Spec | int, Ranked]()
    for each in models:
        same.setdefault(replace(each.spec, vary=("means",)) if each.classes == 1 else id(each), each)
    models = list(same.values())
    good = [each for each in models if each.bic < models[0].bic + DECISIVE]
    subject = f"the {len(good)} models within {DECISIVE} BIC points of the best"
    if len(good) < LEAST_GOOD:
        good = list(models[:LEAST_GOOD])
        subject = f"the best {counted(len(good), 'model')}"

    def tally(counts: list[int]) -> str:
        distinct = sorted(set(counts), key=lambda count: (-counts.count(count), count))
        return (
            f"{distinct[0]} in all"
            if len(distinct) == 1
            else listed([f"{count} in {counts.count(count)}" for count in distinct])
        )

    return (
        f"Of {subject}, BIC's count is {tally([each.classes for each in good])}, and the number of distinct groups is "
        f"{tally([each.groups for each in good])}."
    )
