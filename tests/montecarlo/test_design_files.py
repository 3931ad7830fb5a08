"""Large samples have the properties that the designs state."""

from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm

from gmmenum import InputError
from gmmenum.montecarlo.design import DESIGNS
from gmmenum.montecarlo.generate import generate_table
from gmmenum.montecarlo.plan import plan_design

EXAMPLE = Path(__file__).parents[2] / "sample_data/direct_effects.toml"
LOADINGS = np.vander(np.arange(5.0), 2, increasing=True)


@pytest.mark.parametrize(("study", "separation", "pseudo_r2"), [(1, 1.3, 0.1), (1, 3.9, 0.3), (2, 2.6, 0.3)])
def test_the_papers_population(study, separation, pseudo_r2):
    slices = {"n": "1000000", "separation": str(separation), "pseudo_r2": str(pseudo_r2)}
    table = generate_table(DESIGNS / f"study{study}.toml", 1, slices, 1)
    assert list(table) == ["id", "y1", "y2", "y3", "y4", "y5", "x", "true_class"]
    outcomes, upper = table.loc[:, "y1":"y5"].to_numpy(), table["true_class"].to_numpy() - 1.0
    assert upper.mean() == pytest.approx(0.5, abs=0.002)
    slope = sm.Logit(upper[:200_000], sm.add_constant(table["x"][:200_000])).fit(disp=0).params["x"]
    assert slope**2 / (slope**2 + np.pi**2 / 3) == pytest.approx(pseudo_r2, abs=0.005)

    predictors = np.column_stack([np.ones(len(table)), upper, table["x"]])
    coefficients = np.linalg.lstsq(predictors, outcomes)[0]
    _, gap, effects = coefficients @ np.linalg.pinv(LOADINGS).T
    covariance = np.cov(outcomes - predictors @ coefficients, rowvar=False)
    j, k = np.triu_indices(5, 1)
    psi = np.linalg.lstsq(np.column_stack([j**0, j + k, j * k]), covariance[j, k])[0][[[0, 1], [1, 2]]]
    assert np.sqrt(gap @ np.linalg.solve(psi, gap)) == pytest.approx(separation, rel=0.05)
    assert effects**2 / (effects**2 + np.diag(psi)) == pytest.approx([0.15, 0.05], abs=0.008)
    growth = np.diag(LOADINGS @ (psi + np.outer(effects, effects)) @ LOADINGS.T)
    assert growth / (np.diag(covariance) + (LOADINGS @ effects) ** 2) == pytest.approx([0.2] * 5, abs=0.004)
    in_deviations = gap / np.sqrt([1, 0.03])
    expected = [separation / 1.3, 0] if study == 1 else [in_deviations[0]] * 2
    assert in_deviations == pytest.approx(expected, abs=0.04)


def test_a_design_with_unequal_shares_a_binary_covariate_direct_effects_and_dropout():
    table = generate_table(EXAMPLE, 1, {"n": "300000", "pseudo_r2": "0.3"}, 1)
    assert (table["true_class"] == 2).mean() == pytest.approx(0.3, abs=0.004)
    assert table["treated"].value_counts(normalize=True).tolist() == pytest.approx([0.5, 0.5], abs=0.004)
    assert table.loc[:, "y1":"y5"].notna().mean().tolist() == pytest.approx(0.95 ** np.arange(5), abs=0.004)
    bump = (table["y3"] - (table["y2"] + table["y4"]) / 2).groupby(table["treated"]).mean()
    assert bump[1] - bump[0] == pytest.approx(1.0 / 0.5, abs=0.03)


def test_the_studies_have_the_papers_sizes():
    plans = [plan_design(DESIGNS / f"study{study}.toml", 1, {}) for study in (1, 2)]
    assert sum(len(plan.populations) * plan.replications * len(plan.analyses) * 3 for plan in plans) == 27_000


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shares = [0.7, 0.3]", "shares = [0.7, 0.7]", "shares must add up to 1"),
        ("reliability", "reliabilty", "population.reliabilty"),
        ("[0, 0, 1.0, 0, 0]", "[0, 1]", "one value for each of times"),
        ("dropout = 0.05", 'dropout = { value = 0.05, status = "guess" }', "status of dropout"),
        ("[conditions]", "[conditions", "not a TOML file"),
    ],
)
def test_a_faulty_design(old, new, message, tmp_path):
    (tmp_path / "my.toml").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        plan_design(tmp_path / "my.toml", 1, {})
