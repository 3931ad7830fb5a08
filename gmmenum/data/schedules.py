"""Summing up when a sample's people were seen, without keeping any one person's schedule."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gmmenum.model.observations import Indices, Observations
from gmmenum.model.parameters import Floats
from gmmenum.model.schedule import Group, Pattern, usual_progress

LEAST_PEOPLE = 5  # behind any stored figure
LEAST_PER_GROUP = 2 * LEAST_PEOPLE
MOST_PATTERNS = 100
MOST_GROUPS = 40
MOST_STEPS = 13  # of a group's spacing


def summarise_waves(data: Observations) -> tuple[list[Pattern], list[Group], list[float]]:
    """The common patterns, groups of everyone else, and the latter's attendance between their first and last wave."""
    seen = np.zeros((len(data), data.n_waves), bool)
    seen[data.person, data.waves] = True
    packed = np.packbits(seen, axis=1)
    # Whole numbers sort several times faster than strings of bytes.
    keys = packed.view(f"u{packed.shape[1]}" if packed.shape[1] <= 2 else f"V{packed.shape[1]}").ravel()
    _, examples, which, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts >= LEAST_PEOPLE), MOST_PATTERNS)]
    rare = ~np.isin(np.arange(len(counts)), common)[which]
    if len(common) and 0 < rare.sum() < LEAST_PEOPLE:
        # Too few to hide each other, so they are joined by some who have the least common of the patterns.
        rare[np.flatnonzero(which == common[-1])[:LEAST_PEOPLE]] = True
        counts[common[-1]] -= LEAST_PEOPLE
    patterns = [
        Pattern(int(counts[each]) / len(data), "".join(np.where(seen[examples[each]], "1", "0")))
        for each in common
        if counts[each]
    ]
    return patterns, *_group_waves(seen[rare], len(data))


def _group_waves(seen: NDArray[np.bool_], n_people: int) -> tuple[list[Group], list[float]]:
    waves = np.arange(seen.shape[1])
    first, last = seen.argmax(axis=1), waves[-1] - seen[:, ::-1].argmax(axis=1)
    between = (first[:, None] < waves) & (waves < last[:, None])
    attended = seen & between
    features = np.array([first, last - first, attended.sum(axis=1) / np.maximum(last - first - 1, 1)])
    groups = [_moments(features[:, people], n_people) for people in _alike(features)] if len(seen) else []
    # The rate at a wave that few people passed would tell whether they attended.
    n_between = between.sum(axis=0)
    rates = np.where(n_between < LEAST_PEOPLE, 0.5, attended.sum(axis=0) / np.maximum(n_between, 1))
    return groups, rates.tolist()


def summarise_times(data: Observations) -> list[Group]:
    """Groups of people with personal times."""
    first = data.visit_times[data.firsts]
    span = data.visit_times[data.firsts + data.n_visits - 1] - first
    # A few people's many visits would identify them, and would be shared out among their whole group.
    most = np.sort(data.n_visits)[-min(LEAST_PEOPLE, len(data))]
    features = np.array([first, span, np.minimum(data.n_visits, most)])
    groups = []
    for people in _alike(features):
        group, timed = (
            _moments(features[:, people], len(data)),
            people[(data.n_visits[people] > 2) & (span[people] > 0)],
        )
        if len(timed) >= LEAST_PEOPLE:
            group = _with_spacing(group, data.take(timed), span[timed])
        groups.append(group)
    return groups


def _with_spacing(group: Group, data: Observations, span: Floats) -> Group:
    passed = (data.visit_times - data.visit_times[data.firsts][data.person]) / span[data.person]
    steps = np.linspace(0, 1, min(int(np.median(data.n_visits)), MOST_STEPS))
    places = data.firsts[:, None] + np.outer(data.n_visits - 1, steps)
    spacing = np.interp(places, np.arange(len(passed)), passed).mean(axis=0).tolist()
    usual = usual_progress(spacing, data.n_visits)
    irregularity = np.square(passed - usual).sum() / max(usual @ (1 - usual), 1e-12)
    return replace(group, spacing=spacing, irregularity=min(float(irregularity), 1.0))


def _moments(features: Floats, n_people: int) -> Group:
    sds = np.where(np.ptp(features, axis=1) > 0, features.std(axis=1), 0)
    scores = (features - features.mean(axis=1, keepdims=True)) / np.where(sds, sds, np.inf)[:, None]
    correlations = (scores @ scores.T / features.shape[1])[np.triu_indices(3, 1)]
    moments = (tuple(each.tolist()) for each in (features.mean(axis=1), sds, correlations))
    return Group(features.shape[1] / n_people, next(moments), next(moments), next(moments))


def _alike(features: Floats) -> list[Indices]:
    """Groups of people, from (features, N): the most varied group is cut at the mean of its most varied feature."""
    sds = features.std(axis=1, keepdims=True)
    scores = (features - features.mean(axis=1, keepdims=True)) / np.where(sds, sds, 1)

    def measured(people: Indices) -> tuple[float, int, Indices]:
        squares = scores.take(people, axis=1).var(axis=1) * len(people)
        return float(squares.max()) * (len(people) >= 2 * LEAST_PER_GROUP), int(squares.argmax()), people

    groups = [measured(np.arange(features.shape[1]))]
    while len(groups) < MOST_GROUPS and groups[-1][0] > 1e-9:
        _, feature, people = groups.pop()
        values = scores[feature, people]
        lower = values <= values.mean()
        if not LEAST_PER_GROUP <= (n_lower := int(lower.sum())) <= len(people) - LEAST_PER_GROUP:
            # The other features break ties, so that the order of the rows does not.
            people = people[np.lexsort([*scores[:, people], values])]
            lower = np.arange(len(people)) < np.clip(n_lower, LEAST_PER_GROUP, len(people) - LEAST_PER_GROUP)
        groups = sorted([*groups, measured(people[lower]), measured(people[~lower])], key=lambda group: group[0])
    return [people for _, _, people in groups]
