"""When a three-step result should not be taken at its word."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gmmenum.enumeration.fits import Fit
from gmmenum.model.parameters import Floats
from gmmenum.threestep.classification import Classification
from gmmenum.threestep.findings import Caution
from gmmenum.threestep.methods import Step
from gmmenum.threestep.survey import Survey

LEAST_ENTROPY = 0.6
LEAST_ACCURACY = 0.5  # the chance that a class's member is assigned to it
WIDEST_ACCURACY_ERROR = 0.1  # its standard error; past this, 95% intervals covered under 65% in simulations
MOST_MOVED = 0.2  # of a class, when the outcome joins the model
FEW_PEOPLE = 20  # in a class, for a sandwich estimate
FEW_CLUSTERS = 30  # beyond one for each stratum

INFINITE_ODDS = Caution(
    "infinite_odds",
    "Some odds ratios are 0 or infinite, and are left blank: a class has nobody at some value of a predictor, once "
    "misclassification is allowed for. Where that rules out a Wald test, a score test is given. Merge rare "
    "categories, or report the classes' shares with --distal.",
)


def _named(which: ArrayLike) -> str:
    numbers = [str(k + 1) for k in np.flatnonzero(which)]
    return f"class {numbers[0]}" if len(numbers) == 1 else f"classes {', '.join(numbers[:-1])} and {numbers[-1]}"


def _subject(name: str | None) -> str:
    return "the predictors" if name is None else name


def about_separation(classification: Classification) -> Iterator[Caution]:
    faults = []
    if (entropy := classification.entropy) < LEAST_ENTROPY:
        faults.append(f"entropy is {np.floor(entropy * 1000) / 1000:.3f}, under {LEAST_ENTROPY}")
    if (poor := np.diag(classification.table) < LEAST_ACCURACY).any():
        faults.append(f"most members of {_named(poor)} are assigned elsewhere")
    # Entropy is overestimated just when the growth model is poorly determined, so it cannot be the only sign.
    if (root := classification.table_root) is not None and (
        unsure := np.diag(np.linalg.norm(root, axis=0)) > WIDEST_ACCURACY_ERROR
    ).any():
        faults.append(f"the growth model leaves it unclear who is in {_named(unsure)}")
    if faults:
        yield Caution(
            "poor_separation",
            f"The classes are too poorly separated for the correction to be trusted: {', and '.join(faults)}. "
            "Associations may be biased and intervals too narrow. Consider fewer classes.",
        )


def about_design(survey: Survey) -> Iterator[Caution]:
    sizes = np.bincount(survey.cluster_strata)
    if survey.clusters is not None and sizes.sum() - len(sizes) < FEW_CLUSTERS:
        within = f" in {len(sizes)} strata" * (len(sizes) > 1)
        yield Caution(
            "few_clusters",
            f"There are only {sizes.sum()} clusters{within}, so intervals are too narrow and p-values too small.",
        )
    if lonely := int((sizes == 1).sum()):
        yield Caution(
            "single_cluster",
            f"{lonely:,} of the strata had a single {'person' if survey.clusters is None else 'cluster'}, which was "
            "compared with the average of all. That widens the intervals; merging strata would avoid it.",
        )


def about_fit(fit: Fit, covariates: Sequence[str], circular: Sequence[str]) -> Iterator[Caution]:
    """`covariates` helped to form the classes, and so did the `circular` variables, which are being tested."""
    if fit.degenerate:
        yield Caution("degenerate", f"The solution is degenerate: {'; '.join(fit.notes)}. Use fewer classes.")
    if circular:
        remedy = " For a covariate, report the fit's own odds ratios, or use --model u." * bool(covariates)
        yield Caution(
            "circular",
            f"{', '.join(circular)} helped to form these classes, so the association with them is counted twice and "
            f"its estimates and tests are not valid.{remedy}",
        )
    elif covariates:
        yield Caution(
            "conditional_model",
            f"These classes were formed with {', '.join(covariates)} in the model. The estimates are biased for any "
            "variable that goes with those within a class. --model u avoids that.",
        )


def about_wide_odds(name: str) -> Caution:
    return Caution(
        "wide_odds",
        f"Some odds ratios for {name} rest on very few people. Their intervals are rough, and their p-values can "
        "miss even a strong association: go by the overall score test, and compare the classes with --distal.",
        name,
    )


def about_sizes(step: Step, name: str | None) -> list[Caution]:
    if not (few := (step.counts < FEW_PEOPLE) & (step.counts > 1)).any():
        return []
    text = f"For {_subject(name)}, intervals may be too narrow: there are under {FEW_PEOPLE} people in {_named(few)}."
    return [Caution("small_class", text, name)]


def no_solution(step: Step, name: str | None) -> Caution:
    if (empty := step.counts < 2).any():
        reason = f"fewer than two people in {_named(empty)} have the values needed. Use fewer classes."
    elif step.method == "bch":
        reason = "the BCH weights imply an impossible share, below 0. Use --method ml, or merge rare categories."
    elif step.method == "ml" and name:
        reason = (
            "the likelihood has no maximum, as when a class's variance falls to 0 on tied values. Use --method bch."
        )
    else:
        reason = "the estimation did not converge. Merge rare categories, or use fewer variables."
    return Caution("no_solution", f"There is no estimate for {_subject(name)}: {reason}", name)


def about_shares(name: str, shares: Floats) -> Iterator[Caution]:
    shares = shares.reshape(len(shares), -1)
    if (impossible := ((shares < 0) | (shares > 1)).any(axis=1)).any():
        yield Caution(
            "impossible_share",
            f"BCH gives {name} an impossible share, outside 0 to 100%, in {_named(impossible)}. The true share may "
            "be near that bound, or the classes too poorly separated. --method ml keeps shares within it.",
            name,
        )
    if (bound := ((shares == 0) | (shares == 1)).any(axis=1)).any():
        yield Caution(
            "boundary_share",
            f"A share of {name} is 0 or 100% in {_named(bound)}. It has no standard error, and tests that take it "
            "as certain give too small a p. Merge rare categories if you can.",
            name,
        )


def about_variances(name: str, variances: Floats) -> Iterator[Caution]:
    if (negative := variances < 0).any():
        yield Caution(
            "impossible_variance",
            f"BCH gives {name} an impossible, negative variance in {_named(negative)}, so its means are not to be "
            "trusted. The classes may be too poorly separated, or the outcome may depend on the waves within a class.",
            name,
        )


def about_reforming(step: Step, name: str, posteriors: Floats) -> Iterator[Caution]:
    """`posteriors` are step three's. Its classes should hold the same people as step one's, and be as large."""
    moved = np.bincount(step.assigned, posteriors.argmax(axis=1) != step.assigned) / step.counts
    # BCH weights give the sizes among those who have the outcome, without any model for it.
    sizes = step.weights @ step.classification.inverse[step.assigned]
    change = np.abs(step.weights @ posteriors - sizes) / np.maximum(sizes, 1)
    if (changed := np.maximum(moved, change) > MOST_MOVED).any():
        yield Caution(
            "reformed_classes",
            f"The ML step for {name} has re-formed {_named(changed)}: size or membership changed by more than "
            f"{MOST_MOVED:.0%}. These estimates may not describe the fitted classes. Use --method bch.",
            name,
        )
