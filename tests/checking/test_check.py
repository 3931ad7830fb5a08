import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import SHAPES, misspecified
from scipy import stats
from support import WAVES

import gmmenum
from gmmenum.checking.groups import Component, distinct_groups


def analysed(frame, **options):
    result = gmmenum.fit(frame, "y1..y5", **({"id": "id", "starts": 64, "draws": 0, "jobs": 1} | options))
    return result, json.loads(result.render("json"))


@pytest.mark.parametrize("shape", ["heavy tails", "skewed", "log scale", "floor", "grades"])
def test_the_shape_of_one_population_is_not_taken_for_classes(shape):
    advice = analysed(misspecified(shape, 1))[1]["recommendation"]
    assert advice["rule_classes"] > 1
    assert advice["classes"] == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_clear_classes_survive_the_check_and_hold_their_members(shape):
    frame = misspecified(shape, 2)
    result, stored = analysed(frame)
    assert stored["recommendation"]["classes"] == 2
    table = pd.crosstab(result.membership()["class"].to_numpy(), frame["truth"].to_numpy())
    assert table.max().sum() > 0.93 * len(frame)


@pytest.mark.parametrize("rows", [[2], [5, 40, 41]])
def test_outliers_are_named_and_the_rest_are_counted(rows):
    frame = misspecified("normal", 2, n=400)
    frame.loc[rows, WAVES] += 150
    result, stored = analysed(frame)
    assert stored["recommendation"]["classes"] == 2
    assert stored["check"]["left_out"] == [str(101 + row) for row in rows]
    assert len(result.membership()) == len(frame)


def test_the_printed_command_fits_the_adopted_solution(run, tmp_path):
    misspecified("unequal spread", 2).to_csv(tmp_path / "my data.csv", index=False)
    first = json.loads(run("fit", "my data.csv", "--waves", "y1..y5", "--draws", 0, "--format", "json").stdout)
    again = json.loads(run(*shlex.split(first["recommendation"]["command"])[1:], "--format", "json").stdout)
    assert again["recommendation"]["classes"] == first["adopted"]["classes"] == 2
    assert again["fits"][1]["loglik"] == pytest.approx(first["adopted"]["loglik"], abs=0.02)


def test_a_saved_result_classifies_with_the_adopted_solution(tmp_path):
    frame = misspecified("log scale", 2)
    result, stored = analysed(frame)
    assert stored["adopted"]
    (tmp_path / "result.json").write_text(result.render("json"))
    pd.testing.assert_frame_equal(gmmenum.load(tmp_path).classify(frame), result.membership(), atol=1e-6)


def test_options_that_were_set_stay_fixed():
    stored = analysed(misspecified("heavy tails", 1), distribution="normal", growth="linear", autocorrelated=False)[1]
    options = " ".join(rival["options"] for rival in stored["check"]["rivals"])
    assert "--transform" in options
    assert not re.search("--distribution|--growth|--autocorrelated", options)


def test_without_the_check_the_rule_stands_and_confidence_is_never_high():
    stored = analysed(misspecified("normal", 2), check=False)[1]
    assert stored["check"] is None
    assert [stored["recommendation"][key] for key in ("classes", "rule_classes", "confidence")] == [2, 2, "moderate"]


def test_classes_without_variation_never_get_high_confidence():
    advice = analysed(misspecified("normal", 3), random="none", classes="1..3")[1]["recommendation"]
    assert "continuum" in " ".join(advice["reasons"])
    assert advice["confidence"] != "high"


def test_the_rivals_bics_are_those_of_the_models_that_they_name():
    frame = misspecified("skewed", 2)
    rival = next(each for each in analysed(frame)[1]["check"]["rivals"] if each["options"] == "--distribution t")
    fits = analysed(frame, distribution="t", classes="1..2", check=False)[1]["fits"]
    assert rival["bics"][:2] == pytest.approx([fit["bic"] for fit in fits], abs=0.5)


@settings(max_examples=25)
@given(st.sampled_from(SHAPES), st.integers(1, 3), st.sampled_from([40, 120, 300]), st.booleans(), st.integers(0, 999))
def test_every_sentence_is_true_of_the_tables(shape, n_classes, n, with_covariate, seed):
    frame = misspecified(shape, n_classes, n, seed)
    result, stored = analysed(frame, covariates="x" if with_covariate else None, draws=19, starts=16)
    advice, check = stored["recommendation"], stored["check"]
    words, choices = " ".join(advice["reasons"]), stored["choices"][advice["rule_model"]]
    votes = re.search(r"The criteria (agree|disagree): (.*?\d)\.", words)
    said = {
        name.lower(): int(camp[-1]) for camp in votes[2].split("; ") for name in re.findall("ABIC|LMR|BLRT|BIC", camp)
    }
    assert said == {name: choices[name] for name in ("abic", "lmr", "blrt", "bic") if choices[name]}
    assert (votes[1] == "agree") == (len(set(said.values())) == 1)
    for count in re.findall(r"paper's rule gives (\d)", words):
        assert int(count) == advice["rule_classes"]
    for entropy in re.findall(r"without covariates \(entropy ([\d.]+)\)", words):
        assert float(entropy) == pytest.approx(stored["fits"][advice["rule_classes"] - 1]["entropy"], abs=0.0051)
    assert not ("classes are distinct" in words and "classes overlap" in words)
    assert advice["confidence"] != "low" or re.search("gmmenum (power|compare)|--starts|--classes", words)

    assert f"The lowest BIC is at {check['rivals'][0]['classes']} class" in check["verdict"]
    for count, lead in re.findall(r"With (\d) classes, the best model beats every one with fewer by ([\d,]+)", words):
        bics = [[bic or np.inf for bic in rival["bics"]] + [np.inf] * 8 for rival in check["rivals"]]
        fewer, k = min(min(each[: int(count) - 1]) for each in bics), int(count) - 1
        assert min(abs(fewer - each[k] - float(lead.replace(",", ""))) for each in bics) <= 0.5
    assert result.membership().filter(regex=r"^p").shape[1] == advice["classes"]


@pytest.mark.parametrize("share", [0.3, 0.15, 0.08])
def test_two_components_are_distinct_where_their_density_has_two_modes(share):
    grid = np.linspace(-2, 8, 4001)
    for distance in np.arange(2.55, 4.5, 0.13):
        density = (1 - share) * stats.norm.pdf(grid) + share * stats.norm.pdf(grid, distance)
        n_modes = ((density[1:-1] > density[2:]) & (density[1:-1] > density[:-2])).sum()
        parts = [
            Component((k,), size, np.array([mean]), np.eye(1))
            for k, size, mean in ((1, 1 - share, 0), (2, share, distance))
        ]
        assert len(distinct_groups(parts, 1)) == n_modes


def test_workers_neither_change_the_result_nor_wait_for_each_other(tmp_path):
    misspecified("skewed", 2, n=200).to_csv(tmp_path / "data.csv", index=False)
    program = """
import gmmenum
runs = [gmmenum.fit("data.csv", "y1..y5", covariates="x", starts=16, draws=9, jobs=n) for n in (1, 2, 2, 3, 3, 4, 8)]
print(len({run.render("json") for run in runs}))"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, timeout=300, check=True)
    assert done.stdout.strip() == b"1"
