"""Whether a run of a study agrees with the paper, given the Monte Carlo error of both.

A *run* says which criteria were right, with the axes (separation, n, pseudo_r2, data set, vary, model, criterion).
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from paper_findings import EFFECT_SIZES, Finding, Rates, study_1, study_2

from gmmenum.enumeration.criteria import MAIN
from gmmenum.montecarlo.anova import mixed_anova
from gmmenum.montecarlo.design import DESIGNS
from gmmenum.montecarlo.outcome import BETWEEN, WITHIN
from gmmenum.montecarlo.plan import plan_design

DATA_SET = len(BETWEEN)
N_RESAMPLES = 1000


@cache
def plan_of(study, seed=1, **search):
    return plan_design(DESIGNS / f"study{study}.toml", seed, {}, **search)


def levels(study):
    plan = plan_of(study)
    between = [sorted({getattr(each, name) for each in plan.populations}) for name in BETWEEN]
    return [*between, [",".join(each.spec.vary) for each in plan.analyses], plan.analyses[0].models, MAIN]


def as_run(study, picks):
    """From each criterion's count, in the order of the axes. A criterion that picked nothing was wrong."""
    shape = [len(each) for each in levels(study)]
    return 1.0 * (np.array(picks, float) == 2).reshape(*shape[:DATA_SET], -1, *shape[DATA_SET:])


@dataclass(frozen=True)
class Figures:
    """Rates (versions, cells) and effect sizes of several versions of a study."""

    study: int
    rates: np.ndarray
    sizes: dict

    @classmethod
    def of(cls, study, runs):
        rates, sizes = [], {}
        for run in runs:
            rates.append(100 * run.mean(axis=DATA_SET).ravel())
            for at, criterion in enumerate(MAIN):
                for effect in mixed_anova(run[..., at], BETWEEN, WITHIN):
                    sizes.setdefault((criterion, effect.effect), []).append(effect.generalized_eta2 or 0)
        return cls(study, np.array(rates), {key: np.array(values) for key, values in sizes.items()})

    def moved_by(self, pair):
        """Add the change from a pair's first version to its second."""
        sizes = {key: values + np.diff(pair.sizes[key]) for key, values in self.sizes.items()}
        return Figures(self.study, (self.rates + np.diff(pair.rates, axis=0)).clip(0, 100), sizes)

    @property
    def cells(self):
        return pd.MultiIndex.from_product(levels(self.study), names=[*BETWEEN, *WITHIN, "criterion"]).to_frame(False)

    def statements(self) -> dict[str, Finding]:
        return dict((study_1 if self.study == 1 else study_2)(Rates(self.cells, self.rates), self.sizes))

    def effect_sizes(self):
        """For each criterion and effect that the paper gives: its size there, and in each version."""
        return {
            (criterion, effect): (paper, self.sizes[criterion, effect])
            for criterion, effects in EFFECT_SIZES[self.study].items()
            for effect, paper in effects.items()
        }


def resampled(study, run, times):
    """The run, and then resamples of its data sets within each condition.

    Resampling once shows our own error. Twice adds that of another study of the same size, such as the paper's.
    """

    def versions(rng):
        yield run
        for _ in range(N_RESAMPLES):
            drawn = run
            for _ in range(times):
                which = rng.integers(run.shape[DATA_SET], size=(*run.shape[: DATA_SET + 1], 1, 1, 1))
                drawn = np.take_along_axis(drawn, which, DATA_SET)
            yield drawn

    return Figures.of(study, versions(np.random.default_rng(times)))


def interval(values):
    """The 95% interval about the first of `values`, from the spread of the others."""
    return values[0] + np.array([-1.96, 1.96]) * values[1:].std()


def size_agrees(paper, values):
    low, high = interval(values)
    return low - 0.0005 <= paper <= high + 0.0005  # the paper rounds to three places


def statement_agrees(finding):
    """It holds in our run, or in at least one in twenty of the studies that the same population could give."""
    return finding.holds[0] or finding.holds[1:].mean() >= 0.05
