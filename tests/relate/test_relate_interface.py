"""Reading the fitted people again, complaints about input, and what is written."""

import json

import numpy as np
import pandas as pd
import pytest
from latent_classes import codes, figures, findings, people
from numpy.testing import assert_allclose
from support import example_frame, to_long

import gmmenum
from gmmenum import InputError
from gmmenum.threestep.classification import PERTURBATION

ASKED = {"predictors": "x,group", "distals": "later"}
QUICK = {"classes": "1..2", "starts": 20, "draws": 0, "jobs": 1}
DATA = people(300)


@pytest.fixture(scope="module")
def wide():
    frame, rng = example_frame(), np.random.default_rng(5)
    frame.loc[7, ["y1", "y2", "y3", "y4", "y5"]] = np.nan
    return frame.assign(later=rng.normal(size=300) + frame["x"], w=rng.uniform(1, 3, 300), school=frame["id"] % 40)


@pytest.fixture(scope="module")
def fitted(wide):
    return gmmenum.fit(wide, "y1..y5", **QUICK)


def test_a_fit_gives_the_estimates_of_its_saved_posteriors(wide):
    design = {"weight": "w", "cluster": "school"}
    result = gmmenum.fit(wide, "y1..y5", exclude=[3, 4], **design, **QUICK)
    own = result.relate(wide, classes=2, method="modal", **ASKED).findings
    joined = wide.merge(result.membership(classes=2), on="id")
    saved = gmmenum.relate(joined, posteriors="p1,p2", method="modal", **design, **ASKED).findings
    assert_allclose(figures(own), figures(saved))
    assert (own.n, own.design.cluster, saved.left_out) == (297, "school", {"no posteriors": 3})


@pytest.mark.parametrize(("logit_error", "warned"), [(2, False), (60, True)])
def test_uncertain_posteriors_widen_the_errors_and_move_no_estimate(wide, fitted, monkeypatch, logit_error, warned):
    posteriors = fitted.membership()[["p1", "p2"]].dropna().to_numpy()

    def related(error):
        tilted = np.array([posteriors * [1, np.exp(sign * PERTURBATION * error)] for sign in (1, -1)])
        tilted /= tilted.sum(axis=2, keepdims=True)
        monkeypatch.setattr("gmmenum.relations._perturbed", lambda *_: tilted)
        return fitted.relate(wide, **ASKED).findings

    sure, unsure = related(0), related(logit_error)
    assert unsure.classes.first_step_uncertainty and ("poor_separation" in codes(unsure)) == warned
    assert_allclose(figures(unsure)[0], figures(sure)[0])
    assert (unsure.distals[0].standard_errors > sure.distals[0].standard_errors).all()


def test_the_file_may_be_sorted_extended_and_saved_again(wide, fitted, tmp_path):
    changed = wide.sample(frac=1, random_state=0).astype({"y2": "float32"}).iloc[:, ::-1].assign(y3_flag=1)
    changed.to_csv(tmp_path / "again.csv", sep=";", decimal=",", index=False, na_rep="-99")
    again = fitted.relate(tmp_path / "again.csv", missing=-99, **ASKED).findings
    assert_allclose(figures(again), figures(fitted.relate(wide, **ASKED).findings), atol=1e-5)
    assert again.left_out == {"no outcome": 1}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda frame: frame.iloc[1:], "298 people can be analysed, and the fit had 299"),
        (lambda frame: frame.assign(y1=frame["y1"].mask(frame.index == 0)), "'y1' has 298 values"),
        (lambda frame: frame.assign(y1=frame["y1"] + (frame.index == 0)), "the mean of 'y1'"),
        (
            lambda frame: frame.assign(
                y1=frame["y1"].dropna().sample(frac=1, random_state=0).set_axis(frame.index.drop(7))
            ),
            "the classes have",
        ),
        (lambda frame: frame.drop(columns="y3"), "cannot be read as the fitted ones"),
    ],
)
def test_other_data_are_noticed(wide, fitted, change, complaint):
    with pytest.raises(InputError, match=complaint):
        fitted.relate(change(wide), **ASKED)


def test_long_files_need_a_value_on_only_one_row(wide, fitted):
    long = to_long(wide).merge(wide[["id", "later"]])
    long = long.assign(later=long["later"].where(long["t"] == 4)).sample(frac=1, random_state=0)
    result = gmmenum.fit(long, outcome="y", time="t", id="id", **QUICK)
    expected = figures(fitted.relate(wide, **ASKED).findings)
    assert_allclose(figures(result.relate(long.iloc[::-1], **ASKED).findings), expected, atol=1e-4)
    with pytest.raises(InputError, match="changes within person"):
        result.relate(long, distals="t")
    saved = long.merge(result.membership(), on="id")
    by_person = gmmenum.relate(saved, posteriors="p1,p2", id="id", **ASKED).findings
    assert_allclose(figures(by_person)[0], expected[0], atol=1e-4)
    with pytest.raises(InputError, match="add --id"):
        gmmenum.relate(saved, posteriors="p1,p2", **ASKED)


def test_variables_that_formed_the_classes_are_flagged(wide):
    result = gmmenum.fit(wide, "y1..y5", covariates="x", models="u,gp", **QUICK)

    def flagged(model, **asked):
        return codes(result.relate(wide, model=model, classes=2, **asked).findings) & {"circular", "conditional_model"}

    assert flagged("gp", predictors="X") == flagged("u", distals="y5") == {"circular"}
    assert flagged("gp", distals="later") == {"conditional_model"}
    assert not flagged("u", predictors="x", describe="y1")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"classes": 1}, "no classes to compare"),
        ({"weight": "w"}, "comes from the fit"),
        ({"posteriors": "y1,y2"}, "one and not both"),
    ],
)
def test_options_that_do_not_suit_a_fit(wide, fitted, options, complaint):
    with pytest.raises(InputError, match=complaint):
        fitted.relate(wide, **ASKED, **options)


@pytest.mark.parametrize(
    ("columns", "options", "complaint"),
    [
        ({}, {"distals": None}, "Name the variables"),
        ({}, {"distals": "scor"}, "given in --distal. Did you mean 'score'"),
        ({}, {"method": "lanza", "controls": "x"}, "without --control"),
        ({}, {"method": "naive"}, "Choose from bch"),
        ({}, {"reference": 4}, "from 1 to 3"),
        ({}, {"controls": "score"}, "both --distal and --control"),
        ({}, {"categorical": "w"}, "has no role"),
        ({}, {"classes": 3}, "Leave them out"),
        ({}, {"seed": -1}, "--seed"),
        ({}, {"posteriors": "p1,p2"}, "not to 1"),
        ({}, {"posteriors": "p1"}, "two or more"),
        ({}, {"posteriors": "p3..p1"}, "in --posteriors must rise"),
        ({}, {"posteriors": "p1,x"}, "not a probability"),
        ({"p2": DATA["p2"].mask(DATA.index == 4)}, {}, "'p2', row 5: the probability is missing"),
        ({"p1": 0.6, "p2": 0.3, "p3": 0.1}, {}, "Class 2 is nobody's"),
        ({"score": np.nan}, {}, "empty for everyone"),
        ({"score": 3}, {}, "constant.*--distal"),
        ({"score": DATA["score"].mask(DATA.index < 3, -999)}, {}, "missing-value code"),
        ({"twice": 2 * DATA["x"]}, {"predictors": "x,twice"}, "collinear.*--predictor"),
        ({"w": -1}, {"weight": "w"}, "negative"),
        ({"w": 0}, {"weight": "w"}, "Nobody can be analysed"),
    ],
)
def test_bad_input(columns, options, complaint):
    with pytest.raises(InputError, match=complaint):
        gmmenum.relate(DATA.assign(**columns), **{"posteriors": "p1..p3", "distals": "score"} | options)


def test_kinds_of_outcome():
    found = findings(DATA.assign(sex=DATA["event"] + 1), distals="event,sex,w,school", categorical="w")
    assert [each.kind for each in found.distals] == ["binary", "binary", "categorical", "continuous"]
    assert found.distals[1].levels == ["1", "2"]
    assert_allclose(found.distals[0].means, found.distals[1].means)


def test_text_says_what_the_tables_do():
    relations = gmmenum.relate(DATA, posteriors="p1..p3", predictors="site", distals="score", reference=1)
    ratio, score = relations.findings.predictors.odds_ratios[0], relations.findings.distals[0]
    assert (
        f"With site b rather than a, the odds ratio against class 1 was {ratio.odds_ratio:.2f} (95% CI "
        f"{ratio.lower:.2f} to {ratio.upper:.2f}) for class 2"
    ) in relations.text
    assert f"{score.means[2]:.2f} (95% CI {score.lower[2]:.2f} to {score.upper[2]:.2f}) in class 3." in relations.text
    assert_allclose(relations.table.query("quantity == 'mean'")["estimate"], score.means)


def test_users_text_stays_text(tmp_path):
    name = "=<b>50%_&"
    frame = DATA.assign(**{name: DATA["site"].map({"a": "<script>", "b": "\\input{x}", "c": "@sum"})})
    gmmenum.relate(frame, posteriors="p1..p3", predictors=name, distals=name).save(tmp_path)
    html, latex = (tmp_path / "relations.html").read_text(), (tmp_path / "relations.tex").read_text()
    assert "<script>" not in html and "<b>" not in html and "&lt;script&gt;" in html
    assert "\\input" not in latex and "50\\%\\_\\&" in latex
    for file in ("relations.csv", "characteristics.csv"):
        table = pd.read_csv(tmp_path / file)
        assert set(table["variable"]) == {"'" + name} and "'@sum" in set(table["level"])


def test_command(run, wide, fitted, tmp_path):
    (tmp_path / "result.json").write_text(fitted.render("json"))
    words = "relate - --result result.json --predictor x --predictor group --distal later,y5 --format json --out ."
    done = run(*words.split(), stdin=wide.to_csv(index=False))
    found = json.loads(done.stdout)
    assert found["format_version"] == 1 and done.stdout == (tmp_path / "relations.json").read_text()
    assert {"method", "n", "terms", "reference", "coefficients", "standard_errors", "tests"} <= set(found["predictors"])
    assert {"name", "method", "n", "means", "standard_errors", "chi2", "df", "p", "pairs"} <= set(found["distals"][0])
    assert (found["predictors"]["method"], found["distals"][0]["method"]) == ("ml", "bch")
    assert found["predictors"]["reference"] == 2 and found["predictors"]["coefficients"][1] == [0, 0, 0]
    assert "Warning: y5 helped to form" in done.stderr
