"""The numbers, against statsmodels, slow likelihoods, numerical derivatives and known populations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from latent_classes import COLUMNS, EVENTS, MEANS, certain, codes, figures, findings, people, posteriors
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import chi2_contingency, norm
from statsmodels.stats.multitest import multipletests
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import gmmenum
from gmmenum.threestep.classification import PERTURBATION, Classification
from gmmenum.threestep.methods import Step
from gmmenum.threestep.regressions import Joint, Linear, Logistic, Membership, Normal
from gmmenum.threestep.survey import Survey

METHODS = ["bch", "ml", "lanza", "pseudo-class", "modal"]
EVERYTHING = {"predictors": "x,site", "distals": "score,event,site"}
DATA = people()


def table_of(frame):
    p = frame[COLUMNS].to_numpy()
    assigned = p.argmax(axis=1)
    return np.array([[p[assigned == s, k].sum() / p[:, k].sum() for s in range(3)] for k in range(3)]), assigned


def slow_fit(by_person, start):
    point = minimize(lambda at: -by_person(at).sum(), start, method="BFGS", jac="3-point").x
    scores = approx_fprime(point, by_person, centered=True)
    bread = np.linalg.inv(approx_hess(point, lambda at: by_person(at).sum()))
    return point, np.sqrt(np.diag(bread @ scores.T @ scores @ bread))


@pytest.mark.parametrize("method", ["ml", "bch", "modal", "pseudo-class"])
def test_predictors_of_certain_classes_are_a_multinomial_logit(method):
    found = findings(certain(DATA), predictors="x,site", reference=1, method=method).predictors
    design = sm.add_constant(pd.get_dummies(DATA[["x", "site"]], drop_first=True, dtype=float)).to_numpy()
    truth = sm.MNLogit(DATA["true"].to_numpy(), design).fit(disp=0, cov_type="HC0")
    assert found.terms == ["x", "site[b]", "site[c]"]
    assert not found.coefficients[0].any() and not found.standard_errors[0].any()
    assert_allclose(found.coefficients[1:], truth.params.T[:, 1:], atol=1e-5)
    assert_allclose(found.standard_errors[1:], truth.bse.T[:, 1:], rtol=1e-4)
    flat, covariance, site = truth.params.T.ravel(), truth.cov_params(), [2, 3, 6, 7]
    assert found.tests[1].df == 4
    assert_allclose(found.tests[1].chi2, flat[site] @ np.linalg.solve(covariance[site][:, site], flat[site]), rtol=1e-4)
    against_second = found.odds_ratios[0]
    assert against_second.classes == (2, 1)
    assert_allclose([against_second.lower, against_second.upper], np.exp(truth.conf_int()[0, 1]), rtol=1e-4)
    pairs = found.contrasts[:3]
    assert_allclose(pairs[2].coefficient, flat[1] - flat[5], atol=1e-5)
    assert_allclose([each.p_holm for each in pairs], multipletests([each.p for each in pairs], method="holm")[1])


def test_adjusted_means_of_certain_classes_are_weighted_least_squares_with_clustered_errors():
    (found,) = findings(certain(DATA), distals="score", controls="x", weight="w", cluster="school").distals
    design = np.column_stack([np.eye(3)[DATA["true"]], DATA["x"] - np.average(DATA["x"], weights=DATA["w"])])
    options = {"groups": DATA["school"], "use_correction": False}
    truth = sm.WLS(DATA["score"].to_numpy(), design, DATA["w"]).fit(cov_type="cluster", cov_kwds=options)
    assert_allclose(found.means, truth.params[:3])
    assert_allclose(found.standard_errors, truth.bse[:3] * np.sqrt(60 / 59))
    assert_allclose(found.chi2 * 60 / 59, truth.wald_test("x1 = x2, x2 = x3", scalar=True).statistic)
    assert_allclose(found.pairs[1].difference, truth.params[0] - truth.params[2])
    assert_allclose([p.p_holm for p in found.pairs], multipletests([p.p for p in found.pairs], method="holm")[1])


@pytest.mark.parametrize("method", ["bch", "ml"])
def test_adjusted_shares_of_certain_classes_are_a_logit_averaged_over_the_controls(method):
    (found,) = findings(certain(DATA), distals="event", controls="x", method=method).distals
    truth = sm.Logit(DATA["event"], np.column_stack([np.eye(3)[DATA["true"]], DATA["x"]])).fit(disp=0, cov_type="HC0")

    def shares(at):
        return (1 / (1 + np.exp(-at[:3] - at[3] * DATA[["x"]].to_numpy()))).mean(axis=0)

    slopes = approx_fprime(truth.params.to_numpy(), shares, centered=True)
    assert_allclose(found.means, shares(truth.params.to_numpy()), atol=1e-6)
    assert_allclose(found.standard_errors, np.sqrt(np.diag(slopes @ truth.cov_params() @ slopes.T)), rtol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_shares_of_certain_classes_are_a_cross_table(method):
    (found,) = findings(certain(DATA), distals="site", method=method).distals
    shares = pd.crosstab(DATA["true"], DATA["site"], normalize="index").to_numpy()
    assert_allclose(found.means, shares, atol=1e-6)
    sizes = np.bincount(DATA["true"])[:, None]
    assert_allclose(found.standard_errors, np.sqrt(shares * (1 - shares) / sizes), rtol=1e-4)
    assert (found.df, found.pairs[0].df, found.levels) == (4, 2, ["a", "b", "c"])


def test_strata_keep_the_clusters_of_those_who_lack_the_outcome():
    frame = certain(DATA).assign(region=DATA["school"] % 4, score=DATA["score"].mask(DATA["school"] < 9))
    (found,) = findings(frame, distals="score", weight="w", cluster="school", strata="region").distals
    weights = frame["w"] * frame["p2"] * frame["score"].notna()
    mean = (weights * frame["score"]).sum() / weights.sum()
    totals = (weights * (frame["score"] - mean) / weights.sum()).groupby([frame["region"], frame["school"]]).sum()
    variance = sum(len(each) * each.var() for _, each in totals.groupby("region"))
    assert_allclose([found.means[1], found.standard_errors[1]], [mean, variance**0.5])


def test_predictors_maximise_vermunts_likelihood():
    table, assigned = table_of(DATA)
    x = DATA[["x"]].to_numpy()

    def by_person(at):
        return np.log((softmax([*at[:2], 0] + x * [*at[2:], 0], axis=1) * table.T[assigned]).sum(axis=1))

    point, errors = slow_fit(by_person, np.zeros(4))
    found = findings(DATA, predictors="x").predictors
    assert_allclose(found.coefficients[:, 0], [*point[2:], 0], atol=1e-5)
    assert_allclose(found.standard_errors[:, 0], [*errors[2:], 0], rtol=1e-3)


def test_ml_outcome_maximises_the_mixture_with_those_who_lack_it():
    frame = DATA.assign(score=DATA["score"].mask(DATA["school"] < 15))
    table, assigned = table_of(frame)

    def by_person(at):
        densities = np.nan_to_num(norm.pdf(frame[["score"]].to_numpy(), at[:3], at[3:6]), nan=1)
        return np.log((softmax([*at[6:], 0]) * densities * table.T[assigned]).sum(axis=1))

    point, errors = slow_fit(by_person, [*MEANS, 1, 1, 1, 0, 0])
    (found,) = findings(frame, distals="score", method="ml").distals
    assert_allclose(found.means, point[:3], atol=1e-4)
    assert_allclose(found.standard_errors, errors[:3], rtol=1e-3)
    assert (found.n, found.missing) == (frame["score"].count(), {"score": frame["score"].isna().sum()})


def regressions():
    x, score = DATA[["x"]].to_numpy(), DATA[["score"]].to_numpy() - 11
    sites, seen = pd.get_dummies(DATA["site"], drop_first=True, dtype=float).to_numpy(), DATA["w"].to_numpy() > 1
    yield from (("ml", Membership(x, 3)), ("bch", Membership(x, 3)), ("bch", Linear(sites, x, 3)))
    yield "ml", Joint(Normal(score[seen], x[seen], 3), Membership(x, 3), seen)
    yield "ml", Joint(Logistic(sites[seen], x[seen], 3), Membership(x, 3), seen)


@pytest.mark.parametrize(("method", "regression"), list(regressions()))
def test_derivatives(method, regression):
    survey = Survey.of(len(DATA), DATA["w"].to_numpy(float))
    point = np.random.default_rng(0).normal(size=regression.n_parameters) / 3

    def step_with(table=None):
        known = Classification(DATA[COLUMNS].to_numpy(), survey)
        known.table = known.table if table is None else table.reshape(3, 3)
        return Step(known, np.ones(len(DATA), bool), method)

    def gradient(at, table=None):
        return survey.weights @ step_with(table).objective(regression).derivatives(at)[0]

    step = step_with()
    objective = step.objective(regression)
    scores, information = objective.derivatives(point)
    assert_allclose(gradient(point), approx_fprime(point, objective.value, centered=True), atol=1e-4)
    assert_allclose(information, -approx_fprime(point, gradient, centered=True), atol=1e-4)
    table = step.classification.table.ravel()
    slopes = [(gradient(point, table + move) - gradient(point, table)) / 1e-8 for move in 1e-8 * np.eye(9)]
    assert_allclose(step.table_slopes(objective, point, scores).reshape(9, -1), slopes, rtol=1e-3, atol=0.01)


def bch_means(frame, weights, centres, assigned):
    p = posteriors(frame["y"].to_numpy(), centres) * weights[:, None]
    table = p.T @ np.eye(3)[assigned] / p.sum(axis=0)[:, None]
    parts = np.linalg.inv(table)[assigned] * weights[:, None]
    return frame["score"].to_numpy() @ parts / parts.sum(axis=0)


def test_first_step_correction_is_the_delta_method_in_each_person_and_each_parameter():
    frame, centres = people(150, gap=2), np.array([0.0, 2, 4])
    y, assigned, root = frame["y"].to_numpy(), table_of(frame)[1], np.tri(3) / 5
    by_person = approx_fprime(np.ones(150), lambda weights: bch_means(frame, weights, centres, assigned), centered=True)
    by_centre = approx_fprime(centres, lambda at: bch_means(frame, np.ones(150), at, assigned), centered=True) @ root
    perturbed = (posteriors(y, centres + sign * PERTURBATION * column) for column in root.T for sign in (1, -1))
    step = Step(Classification(posteriors(y, centres), Survey.of(150), perturbed), np.ones(150, bool), "bch")
    found = step.estimate(Linear(frame[["score"]].to_numpy(), np.empty((150, 0)), 3))
    assert_allclose(found.covariance, by_person @ by_person.T + by_centre @ by_centre.T, rtol=1e-3, atol=1e-6)


def test_corrections_recover_the_population_and_the_naive_methods_do_not():
    frame = people(12_000, gap=2.2)
    truth = [0.8, 0.4, 0, *MEANS, *EVENTS]
    for method in METHODS:
        values, errors = figures(findings(frame, predictors="x", distals="score,event", method=method))
        assert (np.abs(values - truth) <= 4 * errors).all() == (method in ("bch", "ml", "lanza")), method


def test_lanzas_errors_are_each_persons_influence():
    frame = people(120)
    prior = frame[COLUMNS].mean().to_numpy()

    def means(weights):
        known = Classification(frame[COLUMNS].to_numpy(), Survey(weights))
        known.shares, z = prior, frame[["score"]].to_numpy() - 11
        return Step(known, np.ones(120, bool), "lanza").lanza_means(z, np.hstack([z, z**2])).point

    influences = approx_fprime(np.ones(120), means, 0.02)
    (found,) = findings(frame, distals="score", method="lanza").distals
    assert_allclose(found.standard_errors, np.linalg.norm(influences, axis=1), rtol=0.02)


@pytest.mark.parametrize("method", ["bch", "ml", "lanza", "modal"])
def test_whole_weights_are_repeated_rows(method):
    frame = DATA.assign(person=np.arange(len(DATA)))
    weighted = findings(frame, weight="w", cluster="person", method=method, **EVERYTHING)
    repeated = findings(frame.loc[frame.index.repeat(frame["w"])], cluster="person", method=method, **EVERYTHING)
    assert_allclose(figures(weighted), figures(repeated), atol=1e-5)
    assert_allclose(weighted.characteristics[0].means, repeated.characteristics[0].means)


@pytest.mark.parametrize("method", METHODS)
def test_units_and_row_order_change_nothing(method):
    moved = DATA.assign(x=DATA["x"] / 1e4 + 50, score=DATA["score"] * 1e5 + 1e9).iloc[::-1]
    before, after = (findings(each, predictors="x", distals="score", method=method) for each in (DATA, moved))
    assert_allclose(after.predictors.coefficients, before.predictors.coefficients * 1e4, rtol=1e-5)
    assert_allclose(after.distals[0].means - 1e9, before.distals[0].means * 1e5, rtol=1e-6)
    assert_allclose(after.distals[0].chi2, before.distals[0].chi2, rtol=1e-5)
    assert_allclose(after.predictors.tests[0].chi2, before.predictors.tests[0].chi2, rtol=1e-5)


def test_pseudo_classes_follow_the_seed():
    first, again, other = (figures(findings(DATA, distals="score", method="pseudo-class", seed=s)) for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_missing_value_costs_only_its_own_analysis():
    found = findings(DATA.assign(x=DATA["x"].mask(DATA.index < 50)), predictors="x", distals="score")
    assert (found.predictors.n, found.predictors.missing, found.distals[0].n) == (550, {"x": 50}, 600)
    assert_allclose(found.distals[0].means, findings(DATA, distals="score").distals[0].means)


def test_characteristics_describe_the_most_likely_classes():
    score, *sites = findings(DATA, describe="score,site").characteristics
    groups = DATA.groupby(table_of(DATA)[1])
    assert_allclose(score.means, [*groups["score"].mean(), DATA["score"].mean()])
    assert_allclose(score.sds, [*groups["score"].std(), DATA["score"].std()])
    assert sites[1].counts[:3] == groups["site"].value_counts()[:, "b"].tolist()


def test_an_empty_cell_blanks_its_odds_ratios_and_gets_a_score_test():
    frame = certain(DATA).assign(event=DATA["event"] * (DATA["true"] != 0))
    found = findings(frame, predictors="event")
    (test,), coefficients = found.predictors.tests, found.predictors.coefficients[:, 0]
    counts = pd.crosstab(frame["true"], frame["event"]).to_numpy()
    assert np.isnan(coefficients[0]) and codes(found) == {"infinite_odds"}
    assert_allclose(coefficients[1], np.log(counts[1, 1] * counts[2, 0] / counts[1, 0] / counts[2, 1]), atol=1e-5)
    # The robust score test of no association is a Hotelling statistic in the products of the centred variables.
    products = (frame[["p2", "p3"]] - frame[["p2", "p3"]].mean()).mul(frame["event"] - frame["event"].mean(), axis=0)
    assert_allclose(test.chi2, products.sum() @ np.linalg.solve(products.T @ products, products.sum()), rtol=1e-5)
    assert test.kind == "score" and test.chi2 == pytest.approx(chi2_contingency(counts).statistic, rel=0.25)


def test_a_nearly_empty_cell_does_not_hide_a_strong_association():
    frame = people(gap=2.4)
    draws = np.random.default_rng(3).random(len(frame))
    found = findings(frame.assign(drug=1 * (draws < np.array([0.55, 0.7, 0.985])[frame["true"]])), predictors="drug")
    assert codes(found) == {"wide_odds"}
    assert found.predictors.tests[0].kind == "score" and found.predictors.tests[0].p < 1e-6


def test_warnings():
    assert not codes(findings(DATA, method="ml", **EVERYTHING)) | codes(findings(DATA, **EVERYTHING))
    assert "poor_separation" in codes(findings(people(gap=1.5), distals="score"))
    tied_to_waves = DATA.assign(high=(DATA["y"] > 5).astype(int), step=10.0 * table_of(DATA)[1] + DATA["x"] / 10)
    assert "impossible_share" in codes(findings(tied_to_waves, distals="high"))
    assert "boundary_share" in codes(findings(tied_to_waves, distals="high", method="ml"))
    assert "impossible_variance" in codes(findings(tied_to_waves, distals="step"))
    skewed = people(gap=2.5).assign(z=np.exp(1.5 * DATA["x"]))
    assert "reformed_classes" in codes(findings(skewed, distals="z", method="ml"))
    assert "few_clusters" in codes(findings(DATA, distals="score", cluster="site"))


def test_an_outcome_without_an_estimate_spares_the_others():
    frame = DATA.assign(rare=DATA["score"].where(DATA["y"] < 2))
    relations = gmmenum.relate(frame, posteriors=COLUMNS, distals="rare,score")
    rare, score = relations.findings.distals
    assert np.isnan(rare.means).all() and np.isnan(rare.p) and np.isfinite(score.means).all()
    assert "could not be compared on rare" in relations.text and '"p": null' in relations.render("json")


def test_mplus_agrees(shared):
    path, options = shared / "reference" / "lsay_posteriors.csv", {"posteriors": "cprob1..cprob4", "method": "ml"}
    values, errors = figures(gmmenum.relate(path, predictors="mothed", distals="math_irt", **options).findings)
    assert_allclose(values, [0.269, 0.158, 0.237, 0, 61.157, 54.426, 58.054, 54.13], atol=0.005, rtol=0.0002)
    assert_allclose(errors, [0.099, 0.111, 0.112, 0, 0.423, 0.903, 0.772, 1.164], rtol=0.02)
