"""Each finding of the paper beside ours, and for one that differs, the tested changes that would give it."""

from dataclasses import dataclass

import numpy as np
from paper_agreement import DATA_SET, Figures, as_run, interval, resampled, size_agrees, statement_agrees
from paper_assumptions import plausible

from gmmenum.enumeration.criteria import MAIN
from gmmenum.montecarlo.outcome import BETWEEN

AGREES, WITHIN_ERROR, DIFFERS = "agrees", "within error", "differs"
ASSUMED, FAILED = "assumed values", "5% of runs failing"
WITH_BLRT = ("BLRT", "tests", "all criteria", "best criterion", "Freeing")  # words of the statements that rest on it


@dataclass(frozen=True)
class Verdict:
    study: int
    finding: str
    text: str  # our figures
    ours: float
    interval: np.ndarray
    verdict: str
    causes: list[str]
    elsewhere: str  # under the other assumed values, which were not run with the BLRT
    paper: float | None = None  # an effect size
    ranks_de: bool = False


def run_of(study, replications):
    ordered = replications.sort_values([*BETWEEN, "replication"], kind="stable")
    return as_run(study, ordered[list(MAIN)].astype(float).to_numpy())


def changes(study, run, habits):
    """For each of Mplus's habits, the figures without it and with it, on the same data sets."""
    pairs = {}
    for habit, changed in habits.items():
        plain = run.take(range(changed.shape[DATA_SET]), axis=DATA_SET)
        pairs[habit] = Figures.of(study, [plain, np.where(np.isnan(changed), plain, changed)])
    # The paper does not say how many runs failed, or how it scored them.
    pairs[FAILED] = Figures.of(study, [run, run * (np.random.default_rng(0).random((*run.shape[:-1], 1)) > 0.05)])
    return pairs


def verdicts(study, run, pairs, settings):
    ours, both, kept = resampled(study, run, 1), resampled(study, run, 2), plausible(settings)
    moved = {habit: both.moved_by(pair) for habit, pair in pairs.items()}

    for key, (paper, values) in both.effect_sizes().items():
        causes = [habit for habit, each in moved.items() if size_agrees(paper, each.sizes[key])]
        elsewhere = ""
        if key[0] != "blrt":
            reach = settings.sizes[key][kept]
            elsewhere = f"{reach.min():.3f} to {reach.max():.3f}"
            causes += [ASSUMED] * bool(reach.min() <= paper <= reach.max())
        verdict = AGREES if size_agrees(paper, values) else DIFFERS
        name, bounds = f"{key[0].upper()}: {key[1]}", interval(ours.sizes[key]).clip(0)
        yield Verdict(study, name, f"{values[0]:.3f}", values[0], bounds, verdict, causes, elsewhere, paper)

    own, others = ours.statements(), settings.statements()
    moved = {habit: each.statements() for habit, each in moved.items()}
    for name, finding in both.statements().items():
        causes = [habit for habit, each in moved.items() if statement_agrees(each[name])]
        elsewhere = ""
        if not any(word in name for word in WITH_BLRT):
            holds = others[name].holds[kept]
            elsewhere = f"holds in {holds.sum()} of {len(holds)}"
            causes += [ASSUMED] * bool(holds.any())
        verdict = AGREES if finding.holds[0] else WITHIN_ERROR if statement_agrees(finding) else DIFFERS
        bounds, ranks_de = interval(own[name].figures), "DE is" in name or "than DE" in name
        bounds = bounds.clip(0 if "η²" in name else None, 100)
        yield Verdict(study, name, finding.text, finding.figures[0], bounds, verdict, causes, elsewhere, None, ranks_de)
