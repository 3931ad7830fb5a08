from dataclasses import replace

import pytest

from gmmenum.data.waves import Wave
from gmmenum.enumeration.blrt import Blrt
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.lmr import Lmr
from gmmenum.enumeration.recommend import recommend
from gmmenum.enumeration.settings import Settings

NORMAL = Wave("y1", 0, 1000, 0, 1, 0.1, 0.001, 0.001)


def fits(model="u", abic=2, lmr=2, blrt=2, bic=2, entropy=0.9, least=0.3, flags=None, level=0):
    """Four fits in which each criterion picks the given count."""
    return [
        Fit(
            model,
            k,
            10,
            loglik=0,
            abic=abs(k - abic),
            bic=level + abs(k - bic) - bic,
            entropy=entropy if k > 1 else None,
            proportions=[1 - least, least] if k > 1 else [1],
            lmr=Lmr(0, 0, 1, 0.01 if k <= lmr else 0.5, 1) if k > 1 else None,
            blrt=Blrt(0.01 if k <= blrt else 0.5, 99) if k > 1 and blrt else None,
            flags=(flags or {}).get(k, []),
        )
        for k in range(1, 5)
    ]


def advise(all_fits, n=1000, wave=NORMAL):
    advice = recommend(all_fits, Settings(models=tuple(dict.fromkeys(fit.model for fit in all_fits))), n, [wave])
    return advice.model, advice.classes, advice.confidence, " ".join(advice.reasons)


@pytest.mark.parametrize(
    ("evidence", "context", "count", "confidence", "words"),
    [
        ({}, {}, 2, "high", "criteria agree"),
        ({"lmr": 3}, {}, 2, "high", "LMR points to 3"),
        ({"blrt": 0}, {}, 2, "moderate", "no BLRT"),
        ({}, {"n": 400}, 2, "moderate", "sample of 400"),
        ({"entropy": 0.7}, {}, 2, "moderate", "overlap somewhat"),
        ({"entropy": 0.5}, {}, 2, "low", "overlap heavily"),
        ({"lmr": 3, "blrt": 4}, {}, 3, "low", "disagree"),
        ({"abic": 4, "lmr": 4, "blrt": 4, "bic": 4}, {}, 4, "moderate", "largest count tried"),
        ({"abic": 1, "lmr": 1, "blrt": 1, "bic": 1}, {}, 1, "low", "lack of evidence"),
        (
            {"abic": 3, "blrt": 3, "bic": 3, "flags": {3: ["tiny_class"], 4: ["failed"]}},
            {},
            2,
            "moderate",
            "passed over",
        ),
        ({"flags": {2: ["unreplicated", "boundary"]}}, {}, 2, "moderate", "more --starts"),
        ({}, {"wave": replace(NORMAL, skew=-1.4)}, 2, "low", "markedly skewed"),
        ({}, {"wave": replace(NORMAL, at_floor=0.3)}, 2, "low", "floor (30% of y1)"),
        ({"least": 0.06}, {"wave": replace(NORMAL, skew=0.6)}, 2, "low", "tail"),
        ({"flags": {k: ["not_converged"] for k in range(1, 5)}}, {}, None, "low", "Every solution"),
    ],
)
def test_count_and_confidence(evidence, context, count, confidence, words):
    _, *advice, reasons = advise(fits(**evidence), **context)
    assert advice == [count, confidence]
    assert words in reasons


@pytest.mark.parametrize(
    ("n", "entropy", "covariate_helps", "model"),
    [(1000, 0.4, True, "u"), (400, 0.7, True, "u"), (400, 0.4, False, "u"), (400, 0.4, True, "de")],
)
def test_the_model_follows_the_papers_guidance(n, entropy, covariate_helps, model):
    level = -20 if covariate_helps else 20
    assert advise(fits(entropy=entropy) + fits("gp", level=level) + fits("de", level=level), n)[0] == model


def test_a_test_that_stops_below_the_counts_tried_is_not_counted_as_agreeing():
    advice = recommend(fits(lmr=1, blrt=1)[1:], Settings(least_classes=2), 1000, [NORMAL])
    assert (advice.classes, advice.confidence) == (2, "low")
    assert "LMR and BLRT point to 1" in advice.reasons[0]
