"""The findings in the Results of Hu, Leite and Gao (2017), each as a check on our rates."""

from typing import NamedTuple

import numpy as np

S, N, R, V, M = "separation", "n", "pseudo_r2", "vary", "model"


def by(*factors):
    return " x ".join(factors)


EFFECT_SIZES = {
    1: {
        "aic": {M: 0.018, by(S, M): 0.018, by(S, N): 0.010},
        "bic": {S: 0.604, N: 0.131, R: 0.027, by(S, N): 0.110, by(S, R): 0.010},
        "abic": {S: 0.530, by(S, N): 0.041, N: 0.014, R: 0.014},
        "lmr": {S: 0.328, N: 0.043, by(S, M): 0.025, by(S, N): 0.015},
        "blrt": {S: 0.385, by(S, N): 0.023, by(S, M): 0.011, N: 0.010},
    },
    2: {
        "aic": {M: 0.058, S: 0.057, N: 0.015},
        "bic": {
            S: 0.574,
            N: 0.325,
            R: 0.034,
            V: 0.028,
            M: 0.025,
            by(V, M): 0.019,
            by(S, N, M): 0.017,
            by(S, N, V, M): 0.011,
        },
        "abic": {
            S: 0.473,
            by(S, N): 0.075,
            N: 0.055,
            by(S, N, M): 0.014,
            R: 0.014,
            V: 0.013,
            M: 0.012,
            by(V, M): 0.012,
        },
        "lmr": {S: 0.184, N: 0.079, by(S, N): 0.022},
        "blrt": {S: 0.441, by(S, N): 0.023, by(S, M): 0.011, N: 0.010},
    },
}

ALL = "n > 0"
HARDEST = "separation == 1.3 and n == 400"
HARD = "(separation == 1.3 or (separation == 2.6 and n <= 1000))"
EASY = "separation == 3.9 and n >= 1000"
EASIEST = "separation == 3.9 and n == 2000"
SIDES = {
    **{name.upper(): f"criterion == '{name}'" for name in ("aic", "bic", "abic", "lmr", "blrt")},
    **{name.upper(): f"model == '{name}'" for name in ("u", "gp", "de")},
    "GP and DE": "model != 'u'",
    "LMR and BLRT": "criterion in ('lmr', 'blrt')",
    "shared": "vary == 'means'",
    "free": "vary != 'means'",
}
HARD_WORDS = "at MD 1.3, and at MD 2.6 with N up to 1,000"
EASY_WORDS = "at MD 3.9 with N of 1,000 or more"


class Finding(NamedTuple):
    text: str
    holds: np.ndarray  # in each version
    figures: np.ndarray  # the first figure of the text, or the gap between the first two


class Rates:
    """Percent correct in each cell, for several versions of a study at once. Texts describe the first."""

    def __init__(self, cells, values):
        self.cells, self.values = cells, values

    def of(self, *conditions):
        chosen = self.cells.eval(" and ".join(f"({SIDES.get(each, each)})" for each in conditions))
        return self.values[:, chosen.to_numpy()]

    def gap(self, first, second, *where):
        one, other = (self.of(side, *where).mean(axis=1) for side in (first, second))
        return f"{first} {one[0]:.1f}, {second} {other[0]:.1f}", one - other

    def better(self, first, second, *where):
        text, gaps = self.gap(first, second, *where)
        return Finding(text, gaps > 1, gaps)

    def alike(self, first, second, *where):
        text, gaps = self.gap(first, second, *where)
        return Finding(text, abs(gaps) <= 5, gaps)

    def only_there(self, first, second, criterion, where):
        there, elsewhere = (self.better(first, second, criterion, each) for each in (where, f"not ({where})"))
        return Finding(f"there {there.text}; elsewhere {elsewhere.text}", there.holds & ~elsewhere.holds, there.figures)

    def at_least(self, rate, *where):
        lowest = self.of(*where).min(axis=1)
        return Finding(f"lowest cell {lowest[0]:.1f}", lowest >= rate, lowest)

    def high_only(self, where):
        there, elsewhere = self.of("BIC", where).mean(axis=1), self.of("BIC", f"not ({where})").max(axis=1)
        text = f"best cell elsewhere {elsewhere[0]:.0f}; there {there[0]:.1f}"
        return Finding(text, (there > 80) & (elsewhere <= 80), elsewhere)

    def best(self, criterion, where):
        rates = {name.upper(): self.of(name.upper(), where).mean(axis=1) for name in self.cells["criterion"].unique()}
        own = rates.pop(criterion)
        rival, lead = max(rates, key=lambda name: rates[name][0]), own - np.max([*rates.values()], axis=0)
        return Finding(f"{criterion} {own[0]:.1f}, {rival} {rates[rival][0]:.1f}", lead > 0, lead)

    def mostly(self, criterion, ties):
        gaps = (self.of(criterion, "DE") - self.of(criterion, "GP")).round(6)
        wins = (gaps >= 0 if ties else gaps > 0).sum(axis=1)
        return Finding(f"in {wins[0]} of {gaps.shape[1]}", wins > gaps.shape[1] / 2, wins)


def study_1(rates, sizes):
    hard_aic = "separation == 1.3 and n <= 1000"
    yield "AIC: covariates help only at MD 1.3 with N up to 1,000", rates.only_there("GP and DE", "U", "AIC", hard_aic)
    yield "AIC: there, DE is better than GP", rates.better("DE", "GP", "AIC", hard_aic)
    yield (
        "BIC: covariates help only at MD 2.6 with pseudo-R² .3",
        rates.only_there("GP and DE", "U", "BIC", "separation == 2.6 and pseudo_r2 == 0.3"),
    )
    yield (
        "BIC: at MD 2.6, GP is better than DE with pseudo-R² .1",
        rates.better("GP", "DE", "BIC", "separation == 2.6 and pseudo_r2 == 0.1"),
    )
    yield (
        "BIC: at MD 2.6, DE is better than GP with pseudo-R² .3",
        rates.better("DE", "GP", "BIC", "separation == 2.6 and pseudo_r2 == 0.3"),
    )
    for effect in M, by(S, N, M), by(N, R, M):
        size = sizes["abic", effect]
        yield f"ABIC: the effect of {effect} has η² of .01 or more", Finding(f"{size[0]:.3f}", size >= 0.01, size)
    for criterion in "ABIC", "LMR", "BLRT":
        yield f"{criterion}: covariates help {HARD_WORDS}", rates.better("GP and DE", "U", criterion, HARD)
    yield "ABIC: there, DE is better than GP", rates.better("DE", "GP", "ABIC", HARD)
    yield "LMR: DE is better than GP in most conditions", rates.mostly("LMR", ties=False)
    yield "BLRT: there, DE is better than GP once N passes 400", rates.better("DE", "GP", "BLRT", HARD, "n > 400")
    yield "Over all criteria, covariates help at MD 1.3 with N = 400", rates.better("GP and DE", "U", HARDEST)
    yield f"Over all criteria, U is better {EASY_WORDS}", rates.better("U", "GP and DE", EASY)
    yield "AIC is the best criterion at MD 1.3 with N = 400", rates.best("AIC", HARDEST)
    yield f"BIC is very often right (over 80) only {EASY_WORDS}", rates.high_only(EASY)
    yield "ABIC is better than BIC in the other conditions", rates.better("ABIC", "BIC", f"not ({EASY})")
    yield f"ABIC and BIC are alike (within 5) {EASY_WORDS}", rates.alike("ABIC", "BIC", EASY)
    yield "LMR and BLRT are alike (within 5)", rates.alike("LMR", "BLRT", ALL)
    yield f"ABIC is better than the tests {EASY_WORDS}", rates.better("ABIC", "LMR and BLRT", EASY)
    yield "There, the tests are better without covariates", rates.better("U", "GP and DE", "LMR and BLRT", EASY)


def study_2(rates, sizes):
    for criterion in "AIC", "BIC", "BLRT":
        yield f"{criterion}: U is better than the models with covariates", rates.better("U", "GP and DE", criterion)
    for criterion in "AIC", "BLRT":
        yield f"{criterion}: DE is better than GP", rates.better("DE", "GP", criterion)
    yield (
        f"BIC passes 80 only at MD 2.6 with N = 2,000, or {EASY_WORDS}",
        rates.high_only(f"({EASY}) or (separation == 2.6 and n == 2000)"),
    )
    yield "BIC is always right (99.5 or more) at MD 3.9 with N = 2,000", rates.at_least(99.5, "BIC", EASIEST)
    yield "BIC is better with a shared growth covariance", rates.better("shared", "free", "BIC")
    for criterion in "ABIC", "LMR":
        yield (
            f"{criterion}: U is better only where MD is above 1.3 or N above 400",
            rates.only_there("U", "GP and DE", criterion, f"not ({HARDEST})"),
        )
    yield "ABIC is almost always right (95 or more) at MD 3.9 with N = 2,000", rates.at_least(95, "ABIC", EASIEST)
    yield "LMR: DE is as good as GP or better in most conditions", rates.mostly("LMR", ties=True)
    yield f"LMR reaches 72 in every model {EASY_WORDS}", rates.at_least(72, "LMR", EASY)
    yield f"BLRT reaches 92 in every model {EASY_WORDS}", rates.at_least(92, "BLRT", EASY)
    yield "AIC is the best criterion at MD 1.3 with N = 400", rates.best("AIC", HARDEST)
    yield "ABIC is better than BIC at MD 1.3", rates.better("ABIC", "BIC", "separation == 1.3")
    yield "LMR is better than BLRT at MD 1.3 with N = 400", rates.better("LMR", "BLRT", HARDEST)
    yield f"BLRT is better than LMR {EASY_WORDS}", rates.better("BLRT", "LMR", EASY)
    yield "ABIC is better than BLRT at N = 400", rates.better("ABIC", "BLRT", "n == 400")
    yield (
        "Over all criteria, covariates help only at MD 1.3 with N = 400",
        rates.only_there("GP and DE", "U", ALL, HARDEST),
    )
    yield "Freeing the growth covariance matters little (within 5)", rates.alike("shared", "free", ALL)
