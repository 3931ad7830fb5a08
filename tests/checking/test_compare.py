import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from populations import misspecified
from support import example_frame, quick

import gmmenum
from gmmenum.checking.stability import jaccard

NARROW = {"growth": "linear", "random": "intercept,slope", "vary": "means", "residuals": "equal", "classes": "1..3"}


@pytest.fixture(scope="module")
def two_classes():
    return misspecified("heavy tails", 2, n=300)


@pytest.fixture(scope="module")
def comparison(two_classes):
    return gmmenum.compare(two_classes, "y1..y5", jobs=1, **NARROW)


def test_the_true_model_leads_and_its_classes_are_stable(comparison):
    (ranking,) = comparison.rankings
    best = ranking.models[0]
    assert (comparison.classes, best.classes, best.spec.distribution, best.spec.n_random) == (2, 2, "t", 2)
    assert len(ranking.models) == 4
    assert min(ranking.solutions[0].stability) > 0.9


def test_bics_are_those_of_fit(comparison, two_classes):
    for model in comparison.rankings[0].models:
        options = {name: getattr(model.spec, name) for name in ("random", "distribution", "residuals")}
        fits = json.loads(quick(two_classes, **options).render("json"))["fits"]
        assert model.bics[:2] == pytest.approx([fit["bic"] for fit in fits], abs=0.5)


def test_workers_change_nothing(comparison, two_classes):
    assert gmmenum.compare(two_classes, "y1..y5", jobs=3, **NARROW).render("json") == comparison.render("json")


def test_densities_and_probabilities_are_ranked_apart():
    options = NARROW | {"random": "intercept", "distribution": "normal,ordinal", "classes": "1..2"}
    rankings = gmmenum.compare(misspecified("grades", 1, n=150), "y1..y5", **options).rankings
    assert [[model.spec.distribution for model in each.models] for each in rankings] == [["normal"], ["ordinal"]]


def test_the_default_grid_finds_one_skewed_class():
    shares = []
    found = gmmenum.compare(misspecified("skewed", 1, n=400), "y1..y5", classes="1..3", progress=shares.append)
    assert found.classes == 1
    assert len(found.table) >= 30
    assert sum(shares) == pytest.approx(1)


def test_the_command_writes_its_files_and_names_a_fit_that_agrees(run, tmp_path, two_classes):
    two_classes.to_csv(tmp_path / "data.csv", index=False)
    options = [word for name, value in NARROW.items() for word in (f"--{name}", value)]
    printed = run("compare", "data.csv", "--waves", "y1..y5", *options, "--format", "csv", "--out", "out").stdout
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), pd.read_csv(tmp_path / "out/comparison.csv"))
    assert {path.suffix for path in (tmp_path / "out").iterdir()} >= {".html", ".tex", ".png", ".json"}
    solution = json.loads((tmp_path / "out/comparison.json").read_text())["rankings"][0]["solutions"][0]
    refit = run(*shlex.split(solution["command"])[1:], "--draws", 0, "--no-check", "--format", "json").stdout
    assert json.loads(refit)["fits"][-1]["bic"] == pytest.approx(solution["bic"], abs=0.5)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"growth": "linear,wavy"}, "wavy"), ({"distribution": "poisson"}, "whole|negative"), ({"draws": 9}, "draws")],
)
def test_bad_lists_are_refused(two_classes, options, words):
    with pytest.raises(gmmenum.InputError, match=words):
        gmmenum.compare(two_classes, "y1..y5", **options)


def test_jaccard_similarity_ignores_the_labels():
    assert jaccard(np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0]), 2) == pytest.approx([2 / 3, 2 / 3])


def test_one_class_counts_once_whatever_may_vary():
    lists = {"growth": "linear", "random": "slope", "residuals": "equal", "distribution": "normal"}
    (ranking,) = gmmenum.compare(example_frame(gap=0), "y1..y5", classes="1..2", jobs=1, **lists).rankings
    assert [model.classes for model in ranking.models] == [1, 1, 1]
    assert "the best 1 model" in ranking.verdict


def test_a_listed_value_that_suits_no_model_is_refused():
    frame = example_frame()
    frame["y1"] -= 10
    with pytest.raises(gmmenum.InputError, match="log needs an outcome above 0"):
        gmmenum.compare(frame, "y1..y5", transform="none,log")
