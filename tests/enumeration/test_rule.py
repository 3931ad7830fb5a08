import pytest

from gmmenum.enumeration.fits import Blrt, Fit, Lmr
from gmmenum.enumeration.rule import apply_rule
from gmmenum.enumeration.settings import Settings
from gmmenum.model.spec import Spec


def fits(model="u", n=1000, abic=2, lmr=2, blrt=2, bic=2, entropy=0.9, degenerate=(), level=0):
    """Four fits in which each criterion picks the given count."""
    return [
        Fit(
            model,
            k,
            10,
            Spec(model),
            n=n,
            loglik=0,
            abic=abs(k - abic),
            bic=level + abs(k - bic) - bic,
            entropy=entropy if k > 1 else None,
            lmr=Lmr(0, 0, 1, 0.01 if k <= lmr else 0.5, 1) if k > 1 else None,
            blrt=Blrt(0.01 if k <= blrt else 0.5, 99) if k > 1 and blrt else None,
            degenerate=k in degenerate,
        )
        for k in range(1, 5)
    ]


def ruling(all_fits):
    return apply_rule(all_fits, Settings(models=tuple(dict.fromkeys(fit.model for fit in all_fits))))


@pytest.mark.parametrize(
    ("evidence", "count", "words"),
    [
        ({}, 2, "agree: ABIC, LMR, BLRT and BIC point to 2"),
        ({"lmr": 3}, 2, "LMR points to 3"),
        ({"lmr": 3, "blrt": 4}, 3, "disagree"),
        ({"blrt": 0, "lmr": 4, "bic": 3}, 3, "BIC points to 3"),
        ({"abic": 3, "blrt": 3, "degenerate": (3, 4)}, 2, "passed over"),
    ],
)
def test_the_count_is_the_middle_pick_among_sound_solutions(evidence, count, words):
    found = ruling(fits(**evidence))
    assert found.evidence.fit.classes == count
    assert words in " ".join(found.reasons)


def test_no_count_where_every_solution_is_degenerate():
    assert ruling(fits(degenerate=range(1, 5))) is None


@pytest.mark.parametrize(
    ("n", "entropy", "covariate_helps", "model"),
    [(1000, 0.4, True, "u"), (400, 0.7, True, "u"), (400, 0.4, False, "u"), (400, 0.4, True, "de")],
)
def test_the_model_follows_the_papers_guidance(n, entropy, covariate_helps, model):
    level = -20 if covariate_helps else 20
    all_fits = fits(n=n, entropy=entropy) + fits("gp", n, level=level) + fits("de", n, level=level)
    assert ruling(all_fits).evidence.model == model
