"""The recommendation: which model to read, how many classes, and how sure.

It follows Hu, Leite and Gao (2017). The thresholds that they leave open come from benchmarks/calibration.py.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median_low

from gmmenum.data.waves import Wave
from gmmenum.enumeration.criteria import TESTS, choice, criterion_name
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.settings import Settings
from gmmenum.model.spec import model_name

LEVELS = ("low", "moderate", "high")
LARGE_SAMPLE = 1000
CLEAR_ENTROPY, SHARP_ENTROPY = 0.6, 0.8
SOME_SKEW, MARKED_SKEW = 0.4, 1.0
PILED_UP = 0.1  # the share of a wave at its floor or ceiling
TAIL_CLASS = 0.1  # skew alone makes classes smaller than this
COSTLY_COVARIATES = 0.1


@dataclass(frozen=True)
class Recommendation:
    model: str
    classes: int | None  # None when every solution is degenerate
    confidence: str
    reasons: list[str]


class Evidence:
    """What one model's criteria pick, among the solutions that are not degenerate."""

    def __init__(self, fits: Sequence[Fit], settings: Settings) -> None:
        self.fits, self.model = fits, fits[0].model
        self.sound = {fit.classes: fit for fit in fits if not fit.degenerate}
        self.unrestricted = {name: choice(fits, name, settings) for name in ("abic", "lmr", "blrt", "bic")}
        self.picks: dict[str, int] = {}
        for name, count in self.unrestricted.items():
            if count is not None and self.sound:
                stepped_down = max((each for each in self.sound if each <= count), default=min(self.sound))
                among_sound = None if name in TESTS else choice(list(self.sound.values()), name, settings)
                self.picks[name] = among_sound or stepped_down

    @property
    def fit(self) -> Fit:
        """The middle pick of ABIC, LMR and BLRT. BIC stands in for a test that was not run."""
        return self.sound[median_low(list(self.picks.values())[:3])]

    def agree(self, *criteria: str) -> bool:
        return all(self.votes.get(name) == self.fit.classes for name in criteria)

    @property
    def votes(self) -> dict[str, int]:
        """The picks, except that a test may stop below every sound count."""
        return {
            name: min(pick, self.unrestricted[name] or pick) if name in TESTS else pick
            for name, pick in self.picks.items()
        }


def recommend(
    fits: Sequence[Fit], settings: Settings, n: int, waves: Sequence[Wave], lost_to_covariates: float = 0
) -> Recommendation:
    evidence = [Evidence([fit for fit in fits if fit.model == model], settings) for model in settings.models]
    usable = {each.model: each for each in evidence if each.sound}
    if not usable:
        reason = "Every solution is degenerate or failed, as the notes under the tables say. Try fewer classes."
        return Recommendation(settings.models[0], None, "low", [reason])
    chosen, why = _choose_model(usable, n)
    limits = [*_strength(chosen, n), *_search_limits(chosen, settings), *_shape_limits(chosen.fit, waves)]
    votes = _votes(chosen, list(usable.values())) if len(settings.counts) > 1 else ""
    reasons = [why, votes, *(sentence for _, sentence in limits)]
    if lost_to_covariates > COSTLY_COVARIATES:
        reasons.append(
            f"Missing covariates cost {lost_to_covariates:.0%} of the sample. "
            "Run the analysis without them too, to see whether the classes depend on who was left out."
        )
    confidence = min((level for level, _ in limits), key=LEVELS.index)
    return Recommendation(chosen.model, chosen.fit.classes, confidence, [reason for reason in reasons if reason])


def _choose_model(usable: dict[str, Evidence], n: int) -> tuple[Evidence, str]:
    plain, with_covariates = usable.get("u"), usable.get("de") or usable.get("gp")
    if plain and not with_covariates:
        return plain, ""
    assert with_covariates
    if not plain:
        return with_covariates, f"Of the models at hand, {model_name(with_covariates.model)} is the one to read."
    guidance = "Hu, Leite and Gao (2017) advise counting classes"
    if n >= LARGE_SAMPLE:
        return plain, f"With a sample this large (N = {n:,}), {guidance} without covariates, so read U-GMM."
    if (plain.fit.entropy or 0) >= CLEAR_ENTROPY:
        return plain, f"With classes this clearly separated, {guidance} without covariates, so read U-GMM."
    simplest = [each.fits[0].bic for each in usable.values() if each.fits[0].bic is not None]
    if plain.fits[0].bic == min(simplest):
        return plain, "The covariates say too little about the outcome to help in counting classes, so read U-GMM."
    return with_covariates, (
        f"With a small sample (N = {n:,}) and no clear separation, {guidance} with covariates, so read "
        f"{model_name(with_covariates.model)}. Even so, they found the count often wrong."
    )


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _votes(chosen: Evidence, everyone: Sequence[Evidence]) -> str:
    camps: dict[int, list[str]] = {chosen.fit.classes: []}
    for name, count in chosen.votes.items():
        camps.setdefault(count, []).append(criterion_name(name))
    camps = {count: names for count, names in camps.items() if names}
    votes = "; ".join(f"{_listed(names)} point{'s' * (len(names) == 1)} to {count}" for count, names in camps.items())
    sentence = f"The criteria agree: {votes}." if len(camps) == 1 else f"The criteria disagree: {votes}."
    others = [
        f"{model_name(each.model)} to {each.fit.classes}" for each in everyone if each.fit.classes != chosen.fit.classes
    ]
    return f"{sentence} Other models point elsewhere: {_listed(others)}." if others else sentence


def _strength(evidence: Evidence, n: int) -> Iterator[tuple[str, str]]:
    """The most confidence that the evidence allows, and why. The two functions below add further ceilings."""
    if (entropy := evidence.fit.entropy) is None:
        yield (
            "low",
            (
                "One class means a lack of evidence for more, not proof that there is only one: "
                "classes that lie close together cannot be seen."
            ),
        )
    elif entropy < CLEAR_ENTROPY:
        yield "low", f"The classes overlap heavily (entropy {entropy:.2f}), and then the count is often wrong."
    elif not evidence.agree("abic", "bic"):
        yield "low", "Without both BIC and ABIC behind it, a count is often wrong."
    elif entropy < SHARP_ENTROPY:
        yield "moderate", f"The classes overlap somewhat (entropy {entropy:.2f}), so a further one could be hidden."
    elif n < LARGE_SAMPLE:
        yield "moderate", f"The classes are distinct (entropy {entropy:.2f}), but a sample of {n:,} can miss one."
    elif not evidence.agree("blrt"):
        yield "moderate", f"The classes are distinct (entropy {entropy:.2f}), but no BLRT confirms this count."
    else:
        yield "high", f"The classes are distinct (entropy {entropy:.2f}) and the sample is large."


def _search_limits(evidence: Evidence, settings: Settings) -> Iterator[tuple[str, str]]:
    count = evidence.fit.classes
    if len(settings.counts) == 1:
        yield "low", "Only one class count was fitted. Compare several with --classes 1..4."
    elif count == settings.most_classes:
        yield (
            "moderate",
            f"This is the largest count tried, so more may fit better still: try --classes 1..{count + 2}.",
        )
    elif count == settings.least_classes > 1:
        yield (
            "moderate" if evidence.agree("lmr") or evidence.agree("blrt") else "low",
            "This is the smallest count tried, so fewer may do: start --classes at 1.",
        )
    passed_over = [
        f"{criterion_name(name)}'s {pick}"
        for name, pick in evidence.unrestricted.items()
        if pick is not None and pick in settings.counts and pick not in evidence.sound
    ]
    if passed_over:
        # BIC seldom picks a degenerate solution by chance, so there is something in the data, such as outliers.
        level = "high" if evidence.unrestricted["bic"] in evidence.sound else "moderate"
        yield level, f"Degenerate solutions were passed over: {_listed(passed_over)} classes."
    if settings.draws and not settings.blrt_can_reject:
        yield (
            "moderate",
            f"The BLRT has no say: it needs --draws {ceil(1 / settings.alpha) - 1} or more to reach significance.",
        )
    if "unreplicated" in evidence.fit.flags:
        yield "moderate", "Only one start reached this solution. Run again with more --starts."


def _shape_limits(fit: Fit, waves: Sequence[Wave]) -> Iterator[tuple[str, str]]:
    skewed = max(waves, key=lambda wave: abs(wave.skew))
    piled = max(waves, key=lambda wave: max(wave.at_floor, wave.at_ceiling))
    share, end = max((piled.at_floor, "floor"), (piled.at_ceiling, "ceiling"))
    faults = [f"is markedly skewed ({skewed.skew:.1f} at {skewed.name})"] * (abs(skewed.skew) > MARKED_SKEW)
    faults += [f"piles up at its {end} ({share:.0%} of {piled.name})"] * (share >= PILED_UP and share * piled.n > 4.5)
    if faults:
        yield "low", f"The outcome {_listed(faults)}. That alone can make classes that are not there."
    elif abs(skewed.skew) > SOME_SKEW and fit.proportions and min(fit.proportions) < TAIL_CLASS:
        yield "low", f"The smallest class ({min(fit.proportions):.0%}) may be only the tail of a skewed outcome."
