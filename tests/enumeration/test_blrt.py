"""The bootstrap test: its stopping rule, its policy on effort, and its level."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from cases import problem_of
from support import example_frame, quick

from gmmenum.enumeration.blrt import bootstrap_test
from gmmenum.enumeration.draws import FULL
from gmmenum.enumeration.fits import Blrt
from gmmenum.enumeration.sequential import ruling_out, sequential_p

DRAWS = [19, 50, 99, 150]


def every_ending(most_draws, h):
    """Each way that drawing can end, with its chance when the data are just another draw."""
    for used in range(h, most_draws + 1):
        yield [True] * (h - 1) + [False] * (used - h) + [True], Fraction(h, used * (used + 1))
    for larger in range(min(h, most_draws + 1)):
        yield [True] * larger + [False] * (most_draws - larger), Fraction(1, most_draws + 1)


@pytest.mark.parametrize("most_draws", DRAWS)
@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.1])
@pytest.mark.parametrize("least", [1, 5])
def test_the_sequential_p_is_valid_and_cannot_reject_once_that_is_ruled_out(most_draws, alpha, least):
    h, endings = max(ruling_out(most_draws, alpha), least), []
    for exceeded, chance in every_ending(most_draws, h):
        assert sequential_p(exceeded[:-1], most_draws, h) is None
        p, used = sequential_p(exceeded, most_draws, h)
        assert used == len(exceeded)
        assert 0 < p <= 1
        assert (p <= alpha + 1e-12) == ((1 + sum(exceeded)) / (most_draws + 1) <= alpha + 1e-12)
        endings.append((p, chance))
    assert sum(chance for _, chance in endings) == 1
    for level, _ in endings:
        assert sum(chance for p, chance in endings if p <= level) <= level + 1e-12


def test_draws_past_the_stop_change_nothing():
    assert sequential_p([False, True, False, True, True, True], 99, 2) == (0.5, 4)


PROBLEM = problem_of(example_frame(30), {})[1]


def scripted(ratios, observed, failed=(), screened=None):
    """A bootstrap whose draws have these ratios. With `screened`, they show those until searched further."""
    searched = []

    def screen(index):
        lr = np.inf if index in failed else (ratios if screened is None else screened)[index - 1]
        stage = FULL if screened is None else 0
        return SimpleNamespace(index=index, lr=lr, stage=stage, null_merit=-np.inf if index in failed else 0.0)

    def search_further(draw):
        searched.append(draw.index)
        draw.stage, draw.lr = draw.stage + 1, ratios[draw.index - 1]
        return draw

    return SimpleNamespace(
        problem=PROBLEM, lr=observed, screen=screen, search_further=search_further, searched=searched
    )


@pytest.mark.parametrize("most_draws", DRAWS)
@pytest.mark.parametrize("verdict_only", [False, True])
def test_stopping_early_keeps_the_verdict_of_all_the_draws(most_draws, verdict_only):
    rng, found = np.random.default_rng(0), []
    for _ in range(800):
        observed, *ratios = rng.chisquare(4, most_draws + 1)
        test = bootstrap_test(scripted(ratios, observed), most_draws, 0.05, verdict_only)
        assert (test.p <= 0.05) == ((1 + sum(ratio >= observed for ratio in ratios)) / (most_draws + 1) <= 0.05)
        found.append(test.p)
    assert min(found) == 1 / (most_draws + 1)
    assert [np.mean(np.array(found) <= level) for level in (0.05, 0.25, 0.5)] == pytest.approx(
        [0.05, 0.25, 0.5], abs=0.05
    )


def test_failed_draws_count_against_rejecting():
    assert bootstrap_test(scripted([1.0] * 99, 50, failed={3, 7}), 99, 0.05, False) == Blrt(0.03, 99, 2)


def test_a_clear_result_needs_no_further_search():
    bootstrap = scripted([3.0] * 99, 200, screened=[2.0] * 99)
    assert bootstrap_test(bootstrap, 99, 0.05, False) == Blrt(0.01, 99)
    assert not bootstrap.searched


@pytest.mark.parametrize("verdict_only", [False, True])
def test_ratios_that_screening_hid_overturn_a_narrow_rejection(verdict_only):
    ratios, screened = np.full(99, 2.0), np.full(99, 2.0)
    ratios[:40:5], screened[:40:5] = 11, [11, 11, 11, 11, 9.9, 9.9, 9.9, 9.9]
    bootstrap = scripted(ratios, 10, screened=screened)
    assert bootstrap_test(bootstrap, 99, 0.05, verdict_only).p > 0.05
    assert screened[bootstrap.searched[0] - 1] == 9.9


def test_the_blrt_rarely_rejects_one_true_class_and_finds_two():
    def p(seed, gap):
        return quick(example_frame(150, seed, gap), classes=2, starts=60, draws=99, seed=seed).analysis.fits[0].blrt.p

    null = np.array([p(seed, 0) for seed in range(60)])
    assert (null <= 0.05).sum() <= 8
    assert 0.35 < null.mean() < 0.7
    assert p(0, 5) == 0.01
