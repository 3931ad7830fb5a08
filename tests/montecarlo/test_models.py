"""Designs with other shapes, families and ways of sampling: what is drawn, and how it is analysed."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import gmmenum
from gmmenum import InputError
from gmmenum.enumeration.stored import read_analysis
from gmmenum.montecarlo import power
from gmmenum.montecarlo.design import DESIGNS, read_design
from gmmenum.montecarlo.generate import generate_table, request_for
from gmmenum.montecarlo.plan import plan_design
from gmmenum.montecarlo.replicate import replicate

ONE = {"times": [0, 1, 2, 3, 4], "shares": [1], "growth_means": [1, 0.2], "growth_variances": [1, 0.1]}
ONE |= {"reliability": 0.5}
TWO = {"shares": [0.7, 0.3], "class_offsets": [[0, 0], [4, 0.5]]}
LCGA = {"random": "none", "growth_variances": None, "reliability": None}
UNIT_NOISE = {"residual_variances": 1}
X = {"name": "x", "explains": [0.2, 0.1]}
VARIANCES = 2 * (1 + 0.1 * np.arange(5) ** 2)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items() if each is not None) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


@pytest.fixture
def design(tmp_path):
    def write(analysis=None, conditions=None, **population):
        sections = {"population": ONE | population, "conditions": {"n": [300]} | (conditions or {})}
        sections["analysis"] = {"starts": 16, "draws": 0, "classes": 2} | (analysis or {})
        (tmp_path / "my.toml").write_text("".join(f"{key} = {toml(each)}\n" for key, each in sections.items()))
        return tmp_path / "my.toml"

    return write


def large(path, n=100_000):
    return generate_table(path, 1, {"n": str(n)}, 1)


def waves(table):
    return table.loc[:, "y1":"y5"].to_numpy()


def first_task(plan):
    return plan.task(next(iter(plan.populations)), 1)


@pytest.mark.parametrize(
    ("population", "means"),
    [
        ({"origin": 2}, [0.6, 0.8, 1, 1.2, 1.4]),
        ({"growth": "piecewise", "knots": [2], "growth_means": [1, 1, -0.5]}, [1, 2, 3, 2.5, 2]),
        # (t³ - 2 (t - 2)³₊) / 16 is the natural cubic spline with knots at 0, 2 and 4.
        ({"growth": "spline", "knots": [2], "growth_means": [0, 0, 1]}, np.array([0, 1, 8, 25, 48]) / 16),
        ({"growth": "free", "parameters": UNIT_NOISE | {"time_scores": [0, 3, 3.5, 5, 4]}}, [1, 1.6, 1.7, 2, 1.8]),
    ],
)
def test_growth_shapes(design, population, means):
    table = large(design(**LCGA | {"parameters": UNIT_NOISE} | population))
    assert waves(table).mean(axis=0) == pytest.approx(means, abs=0.012)


def test_autocorrelation_falls_with_the_distance_in_time(design):
    times = np.array([0, 2, 4, 8, 10])
    path = design(**LCGA, times=times.tolist(), autocorrelated=True, parameters=UNIT_NOISE | {"autocorrelation": 0.6})
    assert np.cov(waves(large(path)).T) == pytest.approx(0.6 ** (np.abs(times[:, None] - times) / 2), abs=0.015)


def test_personal_times_and_a_time_varying_covariate(design):
    z = {"name": "z", "effects": [0.5], "correlation": 0.4}
    table = large(design(entry_spread=3, time_jitter=0.3, time_varying=[z]), 50_000)
    times, varying = (table[name].to_numpy().reshape(-1, 5) for name in ("time", "z"))
    assert np.cov(times.T) == pytest.approx(3 + 0.03 * np.eye(5), abs=0.03)
    assert np.diff(times).var() == pytest.approx(0.06, abs=0.001)
    assert np.corrcoef(varying.T)[0, 1:] == pytest.approx(0.4, abs=0.012)
    assert np.linalg.lstsq(table.assign(one=1)[["one", "time", "z"]], table["y"])[0] == pytest.approx(
        [1, 0.2, 0.5], abs=0.02
    )


def test_covariates_that_predict_only_class_or_only_growth(design):
    covariates = [{"name": "c", "predicts": "class"}, {"name": "g", "predicts": "growth", "growth_effects": [0.5, 0]}]
    table = large(design(conditions={"pseudo_r2": [0.3]}, **TWO, covariates=covariates))
    assert table.corr()["true_class"]["g"] == pytest.approx(0, abs=0.01)
    assert table.corr()["true_class"]["c"] > 0.4
    assert np.linalg.lstsq(table.assign(one=1)[["true_class", "c", "g", "one"]], table["y1"])[0][:3] == pytest.approx(
        [4, 0, 0.5], abs=0.025
    )


def test_weights_undo_oversampling(design):
    path = design(conditions={"pseudo_r2": [0.3]}, **TWO, covariates=[X], survey={"oversampling": [1, 4]})
    table = large(path)
    assert (table["true_class"] == 2).mean() > 0.55
    assert np.average(table[["true_class", "x"]], 0, table["weight"]) == pytest.approx([1.3, 0], abs=0.008)


def test_clusters_correlate_and_leave_each_person_as_the_model_has_them(design):
    table = large(design(survey={"cluster_size": 5, "cluster_correlation": 0.3, "strata": 4}), 30_000)
    levels = pd.Series(waves(table).mean(axis=1))
    assert 1 - levels.groupby(table["cluster"]).var().mean() / levels.var() == pytest.approx(0.3, abs=0.02)
    assert waves(table).var(axis=0) == pytest.approx(VARIANCES, rel=0.03)
    assert table.groupby("stratum")["cluster"].nunique().tolist() == [1500] * 4


@pytest.mark.parametrize(
    ("population", "cdf"),
    [
        ({"distribution": "t", "parameters": {"degrees_of_freedom": 4}}, stats.t(4, 1, 2**0.5).cdf),
        (
            {"distribution": "skew-normal", "parameters": {"skewness": [2, 0]}},
            stats.skewnorm(2**0.5, 1 - 2 * (2 / np.pi) ** 0.5, 6**0.5).cdf,
        ),
        ({"transform": "log"}, stats.lognorm(2**0.5, scale=np.e).cdf),
        ({"floor": 0, "ceiling": 3}, lambda y: np.where(y < 3, stats.norm(1, 2**0.5).cdf(y), 1)),
        (
            LCGA | {"distribution": "ordinal", "grades": [0, 1, 3], "parameters": {"thresholds": [0, 2]}},
            lambda y: expit(np.array([0, 2, 2, np.inf]) - 1),
        ),
        (LCGA | {"distribution": "poisson"}, stats.poisson(np.e).cdf),
        (
            LCGA
            | {"distribution": "negative-binomial", "zero_inflated": True}
            | {"parameters": {"dispersion": 0.5, "zero_inflation": 0.2}},
            lambda y: 0.2 + 0.8 * stats.nbinom(2, 2 / (2 + np.e)).cdf(y),
        ),
    ],
)
def test_the_first_wave_has_its_familys_distribution(design, population, cdf):
    points = np.arange(4)
    assert (waves(large(design(**population)))[:, :1] <= points).mean(axis=0) == pytest.approx(cdf(points), abs=0.005)


def test_an_estimated_transform_makes_the_outcome_normal_about_its_own_mean(design):
    y = waves(large(design(transform="estimated", parameters={"bend": 0.4})))
    straight = y - 0.4 * (np.hypot(y.std(), y - y.mean()) - y.std())
    assert stats.skew(y[:, 0]) > 0.5
    assert stats.skew(straight) == pytest.approx(0, abs=0.03)
    assert straight.var(axis=0) == pytest.approx(VARIANCES, rel=0.02)


KINDS = {
    "piecewise": {"growth": "piecewise", "knots": [2], "growth_means": [1, 1, 0], "growth_variances": [1, 0.1, 0.1]}
    | {"class_offsets": [[0, 0, 0], [5, 0, 1]], "time_varying": [{"name": "z", "effects": [0, 0, 1, 1, 1]}]},
    "spline at own times": {"growth": "spline", "knots": [2], "random": "slope", "growth_means": [1, 0, 1]}
    | {"class_offsets": [[0, 0, 0], [5, 0, 1]], "time_jitter": 0.3, "covariates": [X], "missing": 0.1},
    "free": {"growth": "free", "times": [1, 2, 3, 4, 5], "autocorrelated": True}
    | {"parameters": {"time_scores": [0, 2, 3, 3.5, 4], "autocorrelation": 0.3}},
    "survey": {"survey": {"oversampling": [1, 2], "cluster_size": 5, "cluster_correlation": 0.1, "strata": 3}}
    | {"covariates": [{"name": "c", "predicts": "class", "kind": "binary"}]},
    "skew-t": {"distribution": "skew-t", "parameters": {"skewness": [1, 0], "degrees_of_freedom": 8}},
    "estimated": {"transform": "estimated", "parameters": {"bend": 0.3}},
    "censored log": LCGA | {"transform": "log", "floor": 2, "parameters": UNIT_NOISE},
    "ordinal": LCGA | {"distribution": "ordinal", "grades": [1, 2, 5], "parameters": {"thresholds": [0, 3]}},
    "counts": LCGA
    | {"distribution": "poisson", "zero_inflated": True, "parameters": {"zero_inflation": [0.3, 0.1]}}
    | {"class_offsets": [[0, 0], [1.5, 0]]},
}


@pytest.mark.parametrize("kind", KINDS)
def test_simulate_fit_and_power_agree_on_the_model(design, kind, tmp_path):
    path = design(**TWO | KINDS[kind])
    plan, population = plan_design(path, 1, {}), read_design(path, {}).population
    request = {name: value for name, value in vars(request_for(population)).items() if value}
    generate_table(path, 1, {}, 1).to_csv(tmp_path / "data.csv", index=False)
    options = population.options | {"time_varying_effects": population.spec.time_varying_effects}
    result = gmmenum.fit(tmp_path / "data.csv", **request, **options, classes="1..2", starts=16, draws=0, check=False)
    (tmp_path / "result.json").write_text(text := result.render("json"))
    logliks = [each for row in replicate(first_task(plan)) for each in row["logliks"]]
    assert logliks == pytest.approx([fit["loglik"] for fit in json.loads(text)["fits"]], abs=0.01)

    rows = replicate(first_task(power.plan_power(tmp_path, None, 2, "", 1, 1, None, None)))
    assert [row["choices"]["bic"] for row in rows] == [2] * len(plan.analyses[0].models)
    assert rows[0]["logliks"][1] == pytest.approx(logliks[1], rel=0.06)


def test_power_reruns_the_model_that_the_check_adopted(result, tmp_path, monkeypatch):
    (tmp_path / "result.json").write_text(result.render("json"))
    analysis = read_analysis(tmp_path)
    fit = analysis.select("u", 2)
    adopted = replace(fit, spec=replace(fit.spec, residuals="equal"))
    monkeypatch.setattr(power, "read_analysis", lambda path: replace(analysis, adopted=adopted))
    plan = power.plan_power(tmp_path, None, None, "", 1, 1, 16, 0)
    assert (plan.analyses[0].spec, plan.analyses[0].check) == (adopted.spec, False)
    assert [(row["model"], row["choices"]["bic"]) for row in replicate(first_task(plan))] == [("u", 2)]


def test_the_analysis_may_depart_from_the_population(design):
    population = TWO | KINDS["piecewise"] | {"floor": 0, "survey": {"weight_spread": 0.5}}
    population["covariates"] = [{"name": "a"}, {"name": "b"}]
    own = plan_design(design({"draws": 19}, **population), 1, {})
    (settings,) = own.analyses
    assert (settings.spec.knots, settings.spec.floor, settings.draws, settings.min_class) == ((2,), 0, 0, 5)
    changes = {"growth": "linear", "floor": "none", "class_covariates": ["b"], "time_varying": [], "weight": False}
    other = plan_design(design(changes | {"draws": 19, "min_class": "5%"}, **population), 1, {})
    (settings,), task = other.analyses, first_task(other)
    assert (settings.spec.knots, settings.spec.floor, settings.draws, settings.min_class) == ((), None, 19, 0.05)
    drawn = task.draw(task.generator())[0]
    used = task.selection.of(drawn)
    assert (settings.models, used.roles, used.weights, used.time_varying.size) == (("u", "gp"), ("class",), None, 0)
    assert np.array_equal(used.covariates, drawn.covariates[:, 1:])
    assert plan_design(DESIGNS / "study2.toml", 1, {}).analyses[0].min_class == 0


def test_a_model_outlives_the_columns_that_are_left_out(design):
    never = {"kind": "binary", "prevalence": 1e-9}
    covariates = [{"name": "c", "predicts": "class"}, {"name": "g", "predicts": "growth"} | never]
    varying = [{"name": "z", "effects": [0] * 5} | never]
    rows = replicate(first_task(plan_design(design(**TWO, covariates=covariates, time_varying=varying), 1, {})))
    assert [(row["model"], row["choices"]["bic"]) for row in rows] == [("u", 2), ("gp", 2), ("de", 2)]
    assert rows[1]["logliks"] == rows[2]["logliks"]


def test_data_that_do_not_suit_the_family_count_as_failed(design, run):
    path = design({"transform": "log"}, **TWO)
    for words in ["simulate", "--design", path], ["power", path]:
        text = " ".join(run(*words, "--reps", 2, "--jobs", 1).stdout.split())
        assert "undecided: 2. For the first, fit would say: --transform log needs an outcome above 0" in text
        assert ("--no-check" in text) == (words[0] == "power")


def test_generate_says_how_to_fit_its_file(design, run):
    done = run("generate", "--design", design(time_jitter=0.2, covariates=[X]))
    words = shlex.split(done.stderr.split("with:")[1])
    assert json.loads(run("fit", "-", *words, "--classes", 1, "--format", "json", stdin=done.stdout).stdout)["n"] == 300


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"distribution": "t"}, "needs a value for degrees_of_freedom"),
        ({"distribution": "t", "parameters": {"degrees_of_freedom": 1}}, "must lie above 1"),
        (TWO | {"distribution": "t", "parameters": {"degrees_of_freedom": [3, 4]}}, "shared by the classes"),
        ({"parameters": {"dispersion": 1}}, "has no dispersion"),
        ({"distribution": "gamma"}, "distribution cannot be 'gamma'"),
        ({"distribution": "poisson"}, "leave reliability out"),
        (KINDS["ordinal"] | {"parameters": {"thresholds": [1, 2]}}, r"could have \[0.0, 1.0\]"),
        (KINDS["ordinal"] | {"parameters": {"thresholds": [0, 1, 2]}}, "takes a list of 2"),
        (KINDS["ordinal"] | {"grades": None}, "needs grades"),
        ({"growth": "free", "parameters": {"time_scores": [0, 1, 2, 3, 5]}}, "must be 4 at wave 5"),
        ({"growth": "piecewise", "knots": [2]}, "intercept, slope 1, slope 2"),
        (TWO | KINDS["piecewise"] | {"knots": [9]}, "not inside the observed times"),
        ({"time_jitter": 0.5}, "less than half"),
        (TWO | KINDS["counts"] | {"conditions": {"separation": [3]}}, "Leave separation out"),
        ({"analysis": {"covariates": ["x"]}}, "no such covariate"),
        ({"floor": 0, "analysis": {"distribution": "t"}}, 'undo that with "none"'),
        ({"survey": {"cluster_correlation": 0.1}}, "needs a cluster_size"),
    ],
)
def test_a_faulty_model(design, changes, message):
    with pytest.raises(InputError, match=message):
        plan_design(design(**changes), 1, {})
