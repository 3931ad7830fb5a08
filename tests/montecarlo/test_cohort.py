"""The people whom `power` draws resemble the sample, and its analysis of them is a user's."""

import json
import tracemalloc
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from gmmenum.data.cohort import summarise_observations
from gmmenum.model.cohort import Cohort, Marginal
from gmmenum.model.observations import Observations
from gmmenum.montecarlo.power import plan_power
from gmmenum.montecarlo.replicate import analysable, replicate
from gmmenum.plain import plain

FORMAT_1 = Path(__file__).parents[1] / "report/format_1"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def at_waves(seen, covariates=None, **more):
    covariates = np.empty((len(seen), 0)) if covariates is None else covariates
    return Observations.from_wide(np.where(seen, 1.0, np.nan), np.arange(float(seen.shape[1])), covariates, **more)


def at_times(people):
    times, n_visits = np.concatenate(people), np.array([len(each) for each in people])
    waves, none = np.zeros(len(times), int), np.empty((len(times), 0))
    return Observations(times * 0, times, waves, n_visits, None, np.empty((len(people), 0)), (), none)


def stored(data, center=True):
    return json.dumps(plain(summarise_observations(data, [False] * data.n_covariates, center)), indent=1)


def redrawn(data, n=20_000):
    return TypeAdapter(Cohort).validate_json(stored(data)).draw(n, np.random.default_rng(1))


def attended(data):
    return ~np.isnan(data.by_wave(data.values))


def ends(data):
    return data.visit_times[data.firsts], data.visit_times[data.firsts + data.n_visits - 1]


def three_in_a_row(n, n_waves, rng):
    since = np.arange(n_waves) - rng.integers(n_waves - 2, size=(n, 1))
    return (since >= 0) & (since < 3)


def test_common_patterns_are_drawn_at_their_own_rates():
    counts = {(1, 1, 1, 0, 0, 0): 100, (0, 0, 0, 1, 1, 1): 60, (1, 0, 1, 0, 1, 0): 40}
    drawn = Counter(map(tuple, attended(redrawn(at_waves(np.repeat(list(counts), list(counts.values()), axis=0))))))
    assert {key: count / 100 for key, count in drawn.items()} == pytest.approx(counts, abs=2)


def test_a_pattern_that_one_person_has_is_not_stored():
    seen = np.ones((200, 9), bool)
    seen[0] = [0, 0, 1, 0, 1, 1, 0, 1, 0]
    cohort = json.loads(stored(at_waves(seen)))
    assert cohort["patterns"] == [{"share": 194 / 200, "waves": "1" * 9}]
    assert [group["share"] for group in cohort["groups"]] == [6 / 200]


def test_rare_patterns_keep_their_span(rng):
    drawn = redrawn(at_waves(three_in_a_row(150, 60, rng)))
    first, last = ends(drawn)
    assert (set(drawn.n_visits), set(last - first)) == ({3}, {2})
    assert (first.mean(), first.std()) == pytest.approx((28.5, 16.7), abs=2.5)


def test_thousands_of_patterns_make_a_small_summary(rng):
    rates = rng.uniform(0.4, 1, (5000, 1)) * np.where(np.arange(40) % 2, 0.6, 1)
    seen = (rng.random(rates.shape) < rates) & (np.arange(40) <= rng.integers(40, size=(5000, 1)))
    data = at_waves(seen[seen.any(axis=1)])
    drawn = redrawn(data)
    assert len(stored(data)) < 25_000
    assert attended(drawn).mean(axis=0) == pytest.approx(attended(data).mean(axis=0), abs=0.1)
    for measure in lambda each: each.n_visits, lambda each: np.subtract(*ends(each)):
        assert (measure(drawn).mean(), measure(drawn).std()) == pytest.approx(
            (measure(data).mean(), measure(data).std()), rel=0.03
        )


def test_personal_times_keep_the_link_between_entry_and_follow_up(rng):
    data = at_times([np.arange(entry, 18) for entry in rng.uniform(8, 18, 1000)])
    drawn = redrawn(data)
    assert drawn.visit_times.max() < 18.5
    assert (drawn.n_visits.mean(), drawn.n_visits.std()) == pytest.approx(
        (data.n_visits.mean(), data.n_visits.std()), abs=0.06
    )
    assert np.corrcoef(ends(drawn)[0], drawn.n_visits)[0, 1] < -0.98
    assert (np.diff(drawn.visit_times)[np.diff(drawn.person) == 0] > 0).all()
    text = stored(data)
    assert not any(repr(time) in text for time in data.visit_times.tolist())


def test_personal_times_keep_an_uneven_schedule(rng):
    times = np.array([0, 1, 3, 12]) + rng.normal(0, 0.1, (500, 4))
    drawn = redrawn(at_times(list(times))).visit_times.reshape(-1, 4)
    assert drawn.mean(axis=0) == pytest.approx([0, 1, 3, 12], abs=0.03)
    assert drawn.std(axis=0) == pytest.approx(0.1, abs=0.06)


def test_one_person_with_many_visits_costs_little_and_is_not_stored(rng):
    people, peaks = list(np.sort(rng.random((5000, 4)))), []
    for data in at_times(people), at_times([*people, np.linspace(0, 1, 150)]):
        tracemalloc.start()
        stored(replace(data, time_varying=data.visit_times[:, None]))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    assert set(redrawn(data).n_visits) == {4}


@pytest.mark.parametrize("personal", [False, True])
def test_time_varying_covariates_keep_their_course_and_correlation(personal, rng):
    latent = 0.8 * rng.normal(size=(4000, 1, 2)) + 0.6 * rng.normal(size=(4000, 4, 2)) + 0.4 * np.arange(4)[:, None]
    values = np.stack([np.exp(latent[..., 0] / 2), latent[..., 1] > 1], axis=2)
    times = np.arange(4.0) + (rng.uniform(-0.1, 0.1, (4000, 4)) if personal else 0)
    data = Observations.from_wide(np.zeros((4000, 4)), times, np.empty((4000, 0)), time_varying=values)
    drawn = redrawn(data).time_varying.reshape(-1, 4, 2)
    assert set(drawn[..., 1].ravel()) == {0, 1}
    assert drawn.mean(axis=0) == pytest.approx(values.mean(axis=0), abs=0.03)
    assert drawn.std(axis=0) == pytest.approx(values.std(axis=0), rel=0.08)
    for at in 0, 1:
        assert np.corrcoef(drawn[..., at].T) == pytest.approx(np.corrcoef(values[..., at].T), abs=0.05)


def test_a_survey_keeps_its_design(rng):
    weights, clusters, x = rng.lognormal(3, 0.7, 2000), np.arange(2000) // 10, rng.normal(size=(2000, 2))
    seen, z = three_in_a_row(2000, 5, rng) | (x[:, :1] > 0), rng.normal(size=(2000, 5, 1))
    survey = {"weights": weights, "clusters": clusters, "strata": clusters % 8}
    data = at_waves(seen, x, roles=("class", "growth"), time_varying=z, **survey)
    cohort, drawn = json.loads(stored(data)), redrawn(data)
    assert cohort["centre"] == pytest.approx(weights @ x / weights.sum())
    assert cohort["time_varying_centre"] == pytest.approx(
        [weights @ (z[..., 0] * seen).sum(1) / (weights @ seen).sum()]
    )
    assert json.loads(stored(data, center=False))["time_varying_centre"] == [0]
    assert drawn.roles == ("class", "growth")
    assert drawn.weights.std() / drawn.weights.mean() == pytest.approx(weights.std() / weights.mean(), rel=0.05)
    for n, n_strata in (400, 8), (60, 3):
        drawn = redrawn(data, n)
        assert np.bincount(drawn.clusters).tolist() == [10] * (n // 10)
        pairs = set(zip(drawn.clusters, drawn.strata, strict=True))
        assert (len(pairs), len(set(drawn.strata))) == (n // 10, n_strata)


def test_dropout_and_missed_waves_by_hand(rng):
    cohort = Cohort(last_wave=[0.1, 0.2, 0.7], attendance=[0.5, 0.9, 1], times=[0, 1, 2])
    assert attended(cohort.draw(20_000, rng)).mean(axis=0) == pytest.approx([0.55, 0.83, 0.7], abs=0.01)


def test_personal_times_as_format_1_stored_them(rng):
    always = Marginal("discrete", [2], [1])
    drawn = Cohort([0, 0, 1], [1, 1, 0], first_time=always, interval=always).draw(2, rng)
    assert drawn.visit_times.tolist() == [2, 4, 6] * 2


@pytest.mark.parametrize("edit", [{"last_wave": [1]}, {"attendance": []}, {"times": None}, {"centre": [0] * 9}])
def test_an_edited_cohort_is_refused(edit):
    cohort = json.loads((FORMAT_1 / "result.json").read_text())["cohort"]
    with pytest.raises(ValidationError):
        TypeAdapter(Cohort).validate_python(cohort | edit)


@pytest.mark.parametrize(("levels", "kept"), [([0, 1, 2], [0, 1, 2]), ([0, 2], [0, 2]), ([1, 2], [0, 1]), ([1], [0])])
def test_an_absent_level_is_left_out(levels, kept, rng):
    level = rng.choice(levels, 50)
    columns, roles = np.column_stack([rng.normal(size=50) * 1e9, level == 1, level == 2]), ("growth", "both", "class")
    data = analysable(at_waves(np.ones((50, 3), bool), columns, roles=roles))
    assert np.array_equal(data.covariates, columns[:, kept])
    assert data.roles == tuple(roles[at] for at in kept)


def test_a_wave_with_one_person_is_left_out():
    data = analysable(at_waves(np.array([[1, 0, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]], bool)))
    assert data.wave_times.tolist() == [0, 2, 3]
    assert attended(data).tolist() == [[1, 1, 1], [1, 1, 0], [0, 0, 1]]


def test_power_on_format_1_with_no_covariate_left():
    plan = plan_power(FORMAT_1, None, None, "200", 1, 1, 16, 0)
    task = plan.task(next(iter(plan.populations)), 1)
    cohort = task.population.cohort
    constant = replace(cohort, covariates=[Marginal("discrete", [0], [1])] * len(cohort.covariates))
    whole, bare = replicate(task), replicate(replace(task, population=replace(task.population, cohort=constant)))
    assert [row["model"] for row in bare] == [row["model"] for row in whole] != ["u"]
    assert all(row["choices"]["bic"] == plan.about.true_classes for row in whole + bare)
    assert all(row["logliks"] == bare[0]["logliks"] for row in bare)
