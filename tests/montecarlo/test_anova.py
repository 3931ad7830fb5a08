import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from gmmenum.montecarlo.anova import mixed_anova

SCRIPT = """
d <- read.csv(file("stdin"), colClasses = c(rep("factor", 5), "numeric"))
d$set <- interaction(d$a, d$b, d$s)
tables <- lapply(summary(aov(y ~ a * b * v * m + Error(set / (v * m)), d)), function(stratum) stratum[[1]])
write.csv(do.call(rbind, lapply(tables, function(t) data.frame(effect = trimws(rownames(t)), t))), row.names = FALSE)
"""
VALUES = 1.0 * (np.random.default_rng(0).random((3, 2, 6, 2, 3)) < np.linspace(0.2, 0.8, 3)[:, None, None, None, None])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_it_matches_aov():
    table = pd.DataFrame(np.argwhere(VALUES >= 0), columns=list("absvm")).assign(y=VALUES.ravel())
    done = subprocess.run(
        ["Rscript", "-e", SCRIPT], input=table.to_csv(index=False), capture_output=True, text=True, check=True
    )
    theirs = (
        pd.read_csv(io.StringIO(done.stdout))
        .set_axis(["effect", "df", "ss", "ms", "f", "p"], axis=1)
        .set_index("effect")
    )
    error = theirs.loc["Residuals", "ss"].sum()
    effects = mixed_anova(VALUES, "ab", "vm")
    assert len(effects) == 15
    for ours in effects:
        row = theirs.loc[ours.effect.replace(" x ", ":")]
        assert (ours.df, ours.ss, ours.f, ours.p) == pytest.approx(tuple(row[["df", "ss", "f", "p"]]))
        assert ours.generalized_eta2 == pytest.approx(row["ss"] / (row["ss"] + error))


def test_the_sums_of_squares_add_up_and_single_levels_drop_out():
    effects = mixed_anova(VALUES[:, :1, :, :1], "ab", "vm")
    assert [each.effect for each in effects] == ["a", "m", "a x m"]
    total = sum(each.ss for each in effects) + effects[0].error_ss + effects[1].error_ss
    assert total == pytest.approx(VALUES[:, 0, :, 0].var() * 54)
