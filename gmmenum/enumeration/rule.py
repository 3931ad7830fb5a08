"""The rule of Hu, Leite and Gao (2017): which model to read, and how many classes it points to.

The thresholds that they leave open come from benchmarks/calibration.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from gmmenum.enumeration.criteria import TESTS, choice, criterion_name
from gmmenum.enumeration.fits import Fit
from gmmenum.enumeration.settings import Settings
from gmmenum.model.spec import model_name
from gmmenum.wording import listed

LARGE_SAMPLE = 1000
ENOUGH_ENTROPY = 0.6


class Evidence:
    """One model's fits. `votes` are the choices that its table stars."""

    def __init__(self, fits: Sequence[Fit], settings: Settings) -> None:
        self.fits, self.model = fits, fits[0].model
        self.sound = {fit.classes: fit for fit in fits if not fit.degenerate}
        choices = {name: choice(fits, name, settings) for name in ("abic", "lmr", "blrt", "bic")}
        self.votes = {name: count for name, count in choices.items() if count is not None}
        self._settings = settings

    @property
    def fit(self) -> Fit:
        """The middle pick of ABIC, LMR and BLRT among sound solutions. BIC stands in for a test that has no say."""
        picks = [
            max((each for each in self.sound if each <= count), default=min(self.sound))
            if name in TESTS
            else choice(list(self.sound.values()), name, self._settings) or count
            for name, count in self.votes.items()
        ]
        return self.sound[median_low(picks[:3])]

    @property
    def entropy(self) -> float:
        """As the table shows it."""
        return round(self.fit.entropy or 0, 2)

    def agree(self, *criteria: str) -> bool:
        return all(self.votes.get(name) == self.fit.classes for name in criteria)


@dataclass(frozen=True)
class Ruling:
    evidence: Evidence
    reasons: list[str]


def apply_rule(fits: Sequence[Fit], settings: Settings) -> Ruling | None:
    """None when every solution is degenerate."""
    evidence = [Evidence([fit for fit in fits if fit.model == model], settings) for model in settings.models]
    usable = {each.model: each for each in evidence if each.sound}
    if not usable:
        return None
    chosen, why = _choose_model(usable, fits[0].n)
    votes = _votes(chosen, list(usable.values())) if len(settings.counts) > 1 else ""
    return Ruling(chosen, [reason for reason in (why, votes) if reason])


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
    if plain.entropy >= ENOUGH_ENTROPY:
        return (
            plain,
            f"U-GMM's classes can be told apart without covariates (entropy {plain.entropy:.2f}), so read U-GMM.",
        )
    simplest = [each.fits[0].bic for each in usable.values() if each.fits[0].bic is not None]
    if plain.fits[0].bic == min(simplest):
        return plain, "The covariates say too little about the outcome to help in counting classes, so read U-GMM."
    return with_covariates, (
        f"With a small sample (N = {n:,}) and no clear separation in U-GMM, {guidance} with covariates, so read "
        f"{model_name(with_covariates.model)}. Even so, they found the count often wrong."
    )


def _votes(chosen: Evidence, everyone: Sequence[Evidence]) -> str:
    count = chosen.fit.classes
    camps: dict[int, list[str]] = {}
    for name, pick in sorted(chosen.votes.items(), key=lambda vote: vote[1] != count):
        camps.setdefault(pick, []).append(criterion_name(name))
    votes = "; ".join(f"{listed(names)} point{'s' * (len(names) == 1)} to {pick}" for pick, names in camps.items())
    sentences = [f"The criteria {'agree' if len(camps) == 1 else 'disagree'}: {votes}."]
    fitted = [fit.classes for fit in chosen.fits]
    if unsound := [str(pick) for pick in camps if pick in fitted and pick not in chosen.sound]:
        sentences.append(f"The solution with {' or '.join(unsound)} classes is degenerate, and is passed over.")
    if list(camps) != [count]:
        sentences.append(f"The paper's rule gives {count}.")
    if others := [f"{model_name(each.model)} to {each.fit.classes}" for each in everyone if each.fit.classes != count]:
        sentences.append(f"Other models point elsewhere: {listed(others)}.")
    return " ".join(sentences)
