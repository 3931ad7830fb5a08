"""Reporting a chosen solution: its means, sentences, reference class and Mplus file."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from edits import FORMAT_1, QUICK, with_adopted
from numpy.testing import assert_allclose
from support import WAVES, example_frame

import gmmenum
from gmmenum import InputError
from gmmenum.cli.presentation import suited
from gmmenum.report import mplus
from gmmenum.report.means import fitted_curves, observed_means, outcome_range
from gmmenum.threestep.classification import PERTURBATION
from gmmenum.threestep.perturbation import perturbed_estimates

RNG = np.random.default_rng(3)
FRAME = example_frame(200, gap=5).assign(w=RNG.uniform(1, 3, 200), school=np.arange(200) % 40)
FRAME = FRAME.assign(**{f"z{j}": RNG.normal(size=200) for j in range(1, 6)}, later=RNG.normal(size=200))
FRAME = FRAME.assign(**{f"t{j}": j + RNG.uniform(0, 0.8, 200) for j in range(1, 6)})
COUNTS = FRAME.assign(**{wave: (FRAME[wave] - 10).clip(0).round() for wave in WAVES})
GRADES = FRAME.assign(**{wave: (FRAME[wave] / 3).clip(3, 6).round() for wave in WAVES})
# Options, data, the outcome's range, and words of the methods paragraph.
KINDS = {
    "survey": ({"weight": "w", "cluster": "school", "min_class": "5%"}, FRAME, None, "the weights and 40 clusters"),
    "log": ({"transform": "log", "residuals": "equal"}, FRAME, (0, np.inf), "normal after a log transform"),
    "sqrt": ({"transform": "sqrt", "growth": "free"}, FRAME, (0, np.inf), "estimated time scores"),
    "skew": ({"distribution": "skew-t", "vary": "intercept"}, FRAME, None, "differed in their mean intercept."),
    "own times": ({"times": "t1..t5"}, FRAME, None, "each person's own times (t1 to t5)"),
    "knots": ({"growth": "piecewise", "knots": 2, "autocorrelated": True}, FRAME, None, "first-order autocorrelation"),
    "varying": (
        {"time_varying": "z1..z5", "covariates": "x", "models": "de", "vary": "covariance"},
        FRAME,
        None,
        "their growth means and growth covariance",
    ),
    "floor": ({"floor": 0, "random": "none"}, COUNTS, (0, np.inf), "censored at its floor (0)"),
    "counts": ({"distribution": "poisson", "zero_inflated": True, "random": "none"}, COUNTS, (0, np.inf), "Poisson"),
    "grades": ({"distribution": "ordinal", "random": "intercept"}, GRADES, (3, 6), "adaptive quadrature"),
}


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    options, frame, limits, words = KINDS[request.param]
    result = gmmenum.fit(frame, WAVES, classes=2, **QUICK, **options)
    return result, result.analysis.select(), frame, limits or (-np.inf, np.inf), words


@pytest.fixture(scope="module")
def plain():
    return gmmenum.fit(FRAME, WAVES, id="id", classes="1..3", **QUICK)


def test_the_paragraphs_are_true_of_each_kind(kind, tmp_path):
    result, fit, frame, _, words = kind
    (tmp_path / "result.json").write_text(result.render("json"))
    methods, results = gmmenum.load(tmp_path).with_data(frame).paragraphs(class_names="Low,High").split("\n\n")
    assert words in methods
    assert not re.search(r"None|nan|--|  |\.\.(?!z)|draws", methods + results)
    assert (
        f"Class 2 (High) had an estimated share of {fit.proportions[1]:.1%} and was the most likely class of "
        f"{(result.membership()['class'] == 2).sum()} people"
    ) in results


def test_means_and_bands_keep_to_the_outcomes_range(kind):
    result, fit, _, limits, _ = kind
    assert_allclose(np.clip(outcome_range(fit), -1e5, 1e5), np.clip(limits, -1e5, 1e5), atol=1e-6)
    members = result._members(fit)
    for curve, (times, means) in zip(fitted_curves(fit, members), observed_means(fit, members), strict=True):
        assert not (curve.lower < limits[0] - 1e-6).any()
        assert np.abs(np.interp(times, curve.times, curve.means) - means).mean() < 0.3


def test_perturbations_give_back_every_standard_error(kind):
    result, fit, frame, _, _ = kind
    moved = list(perturbed_estimates(fit, result.analysis.data.variables))
    for name, errors in fit.standard_errors.items():
        steps = np.array([each[name] - fit.estimates[name] for each in moved])
        assert_allclose(np.sqrt((steps**2).sum(axis=0) / 2) / PERTURBATION, np.nan_to_num(errors), 1e-4, 1e-7, name)
    found = result.relate(frame, distals="later").findings
    assert found.classes.first_step_uncertainty
    assert np.isfinite(found.distals[0].standard_errors).all()


def test_the_mplus_file_has_each_parameter_once(kind):
    result, fit, frame, _, _ = kind
    data = result._members(fit).data
    assert not mplus.why_not(result.analysis, fit, data)
    text = mplus.InputFile(result.analysis, fit, data).text()
    labels = set(re.findall(r"\(([pl][\d_]+)\);", text))
    assert len(labels) + len(re.findall(r"y\d\*[\d.]+ (?=y)|NEW\(", text)) == fit.n_parameters
    assert max(map(len, text.splitlines())) <= 90
    names, rows = re.search(r"NAMES = ([^;]*)", text)[1].split(), mplus.data_file(fit, data).splitlines()
    assert (len(rows), {len(row.split()) for row in rows}) == (len(frame), {len(names)})
    if "skewness" not in fit.estimates.further:
        start = re.findall(r"\[f1\*(.*)\]", text)
        assert_allclose(np.array(start, float), fit.estimates.growth_means[:, 0], 1e-7)


def test_observed_means_are_weighted_on_the_transformed_scale():
    result = gmmenum.fit(FRAME, WAVES, weight="w", transform="log", classes=2, **QUICK)
    weights, logs = result.membership()["p2"] * FRAME["w"], np.log(FRAME[WAVES])
    expected = np.exp(logs.mul(weights, axis=0).sum() / logs.notna().mul(weights, axis=0).sum())
    assert_allclose(result.plot_means().axes[0].lines[3].get_ydata(), expected, 1e-6)


def test_no_curve_runs_past_its_class():
    frame = example_frame(200, gap=9, missing=0)
    frame.loc[frame["y1"] > 14.5, ["y4", "y5"]] = np.nan
    result = gmmenum.fit(frame, WAVES, classes=2, **QUICK)
    figure = result.plot_means(time_label="$x$", outcome_label="Score")
    assert [line.get_xdata()[-1] for line in figure.axes[0].lines] == pytest.approx([4, 2, 4, 2])
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("$x$", "Score")
    assert [line.get_xdata()[-1] for line in result.plot_trajectories().axes[0].lines] == [4, 2]
    assert re.search(r"Class 2 .* at time 2\.", result.paragraphs())


def test_another_reference_class(result):
    fit = result.analysis.select("gp", 3)
    found = result.estimates("gp", 3, reference=2).query("parameter == 'log odds on x'")
    effects, at = fit.estimates.class_effects[:, 0], fit.covariance.parameters.index("log odds on x in class 1")
    (a, b), (_, c) = np.array(fit.covariance.matrix, float)[at : at + 2, at : at + 2]
    assert found["class"].tolist() == [1, 3]
    assert_allclose(found["estimate"], effects[[0, 2]] - effects[1])
    assert_allclose(found["se"], np.sqrt([a - 2 * b + c, c]))
    assert "Odds ratios against class 2 (b)" in result.render_solution("gp", 3, reference=2, class_names="a,b,c")


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"reference": 1}, "earlier gmmenum"),
        ({"reference": 3}, "has 2 classes"),
        ({"class_names": "a,a"}, "1 different name"),
        ({"colour": "red"}, "no option 'colour'"),
    ],
)
def test_presentation_that_does_not_suit(style, message):
    with pytest.raises(InputError, match=message):
        gmmenum.load(FORMAT_1).estimates("gp", 2, **style)


def test_a_wrong_guess_at_the_count_does_not_cost_a_fit(plain, capsys):
    assert suited(plain, {"reference": 1, "class_names": "a"}) == {"reference": 1, "class_names": None}
    assert "left out" in capsys.readouterr().err


def test_show_writes_any_count(plain, run, tmp_path):
    (tmp_path / "result.json").write_text(plain.render("json"))
    FRAME[::-1].to_csv(tmp_path / "data.csv", index=False)
    run(
        "show", ".", "--classes", 3, "--data", "data.csv", "--out", "three", "--class-names", "=a,<b>,c", "--mplus-data"
    )
    people = pd.read_csv(tmp_path / "three/classes.csv")[::-1]
    assert people["class"].tolist() == plain.membership(classes=3)["class"].tolist()
    assert set(people["class_name"]) == {"'=a", "<b>", "c"}
    page = (tmp_path / "three/report.html").read_text("utf-8")
    assert "We report U-GMM with 3 classes, although gmmenum recommended U-GMM with 2 classes" in page
    assert "<b>" not in page
    saved = gmmenum.load(tmp_path)
    with pytest.raises(InputError, match=r"holds a classes\.csv"):
        saved.save(tmp_path / "three")
    with pytest.raises(InputError, match="not the data that were fitted"):
        saved.with_data(FRAME.assign(y2=FRAME["y2"] + 0.1))
    saved.save(tmp_path / "bare", classes=3)
    assert {"means.pdf", "classes.csv", "mplus.inp"} - {each.name for each in (tmp_path / "bare").iterdir()} == {
        "classes.csv"
    }


def test_an_adopted_solution_is_reported_as_itself(plain, tmp_path):
    options = {"id": "id", "exclude": [1, 2], "growth": "quadratic", "random": "slope", "transform": "estimated"}
    fit = gmmenum.fit(FRAME, WAVES, classes=2, **options, **QUICK).analysis.select()
    fit.left_out = ["1", "2"]
    result = with_adopted(plain, fit)
    result.save(tmp_path)
    methods, results = (tmp_path / "paragraphs.txt").read_text().split("\n\n")
    assert "from this check had quadratic growth" in methods
    assert "without 2 outlying people" in methods
    assert "A freer model fits better. We retained the check's model with 2 classes" in results
    assert f"For 198 people and {fit.n_parameters} parameters, its log-likelihood was {fit.loglik:.2f}" in results
    assert "Mplus does not estimate a transform" in (tmp_path / "report.html").read_text("utf-8")
    assert np.bincount(result._members(fit).likeliest).tolist() == fit.assigned
    related = gmmenum.relate(FRAME, tmp_path, distals="later")
    assert_allclose(related.findings.classes.shares, result.membership()[["p1", "p2"]].mean())
    assert not np.allclose(related.findings.classes.shares, plain.analysis.select("u", 2).proportions, 1e-5)
    assert "without 2 outlying people" in related.warnings[-1]


def test_classes_that_are_not_distinct_are_never_shown(plain):
    *others, last = plain.analysis.fits
    twins = replace(last, best_replicated=0, degenerate=True)
    result = gmmenum.Result(replace(plain.analysis, fits=[*others, twins]), plain._panel)
    for use in result.render_solution, result.plot_means, lambda **k: result.classify(FRAME, **k):
        with pytest.raises(InputError, match="3 distinct classes"):
            use(classes=3)
    with pytest.raises(InputError, match="3 distinct classes"):
        result.relate(FRAME, classes=3, distals="later")
    assert [len(axes.lines) for axes in result.plot_trajectories().axes] == [1, 2, 0]
    assert "No solution was found with 3 classes that were distinct." in result.paragraphs()


def test_an_analysis_without_a_solution_still_has_a_report(tmp_path):
    result = gmmenum.fit(FRAME, WAVES, classes=3, min_class="50%", **QUICK)
    result.save(tmp_path)
    assert result.paragraphs().endswith("No solution could be retained.\n")
    assert not (tmp_path / "classes.csv").exists()
