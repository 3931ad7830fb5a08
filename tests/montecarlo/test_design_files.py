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
    # Even a million people hardly fix so small a slope variance. So take Psi from the stated values, and test its fit.
    deviations = np.sqrt([1, 0.01])
    unexplained = deviations * np.sqrt([0.85, 0.95])
    psi = np.outer(unexplained, unexplained) * [[1, 0.5512], [0.5512, 1]]
    assert effects / deviations == pytest.approx(np.sqrt([0.15, 0.05]), abs=0.025)
    growth = LOADINGS @ psi @ LOADINGS.T
    residuals = 4 * (np.diag(growth) + (LOADINGS @ effects) ** 2)
    assert covariance == pytest.approx(growth + np.diag(residuals), abs=0.025, rel=0.006)
    direction = deviations * [1, 0 if study == 1 else 1.5]
    expected = direction * separation / np.sqrt(direction @ np.linalg.solve(psi, direction))
    assert gap / deviations == pytest.approx(expected / deviations, abs=0.05)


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
