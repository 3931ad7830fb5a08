"""Which count the screened models support. The thresholds come from benchmarks/calibration.py."""

from collections.abc import Sequence
from dataclasses import dataclass

from gmmenum.checking.groups import Component, distinct_groups
from gmmenum.checking.screening import Screened, Screening
from gmmenum.enumeration.describe import SMALL_SHARE

DECISIVE = 10  # BIC points, or odds of about 150 to 1
DISTINCT = 0.9  # just short of two modes
SAME_SHARE = 0.2
LENIENT, STRICT = 0.75, 1.1  # a count that holds at both is firm


@dataclass(frozen=True)
class Support:
    """What a set of comparable models, with the lowest BIC first, says by itself."""

    models: Sequence[Screened]

    def at(self, count: int) -> Screened:
        """The best model with this many classes; one with distinct classes, if that too beats all with fewer."""
        models = sorted(self.models, key=lambda model: (round(model.bic(count), 1), len(model.changes)))
        if count == 1:
            return models[0].for_one_class()
        bar = min(map(self.bic, range(1, count))) - DECISIVE
        return next(
            (model for model in models if model.bic(count) < bar and model.is_distinct(count, DISTINCT)), models[0]
        )

    def bic(self, count: int) -> float:
        return min(model.bic(count) for model in self.models)

    def margin(self, count: int) -> float:
        """How far the BIC of the model at this count lies below that of any model with fewer classes."""
        return min(map(self.bic, range(1, count)), default=float("inf")) - self.at(count).bic(count)

    def groups(self, enough: float = DISTINCT) -> list[Component]:
        best = self.models[0]
        return distinct_groups(best.solutions[best.classes - 1], enough)

    def count(self, enough: float = DISTINCT) -> int:
        """The best model's distinct groups; or fewer, if some model explains the data about as well with fewer."""
        groups = self.groups(enough)
        lowest = min(map(self.bic, range(1, len(groups) + 1)))
        count = next(k for k in range(1, len(groups) + 1) if self.bic(k) < lowest + DECISIVE)
        # Groups of several components count only if a model with one class for each finds much the same sizes.
        if 1 < count == len(groups) < self.models[0].classes:
            shares = [each.share for each in self.at(count).solutions[count - 1]]
            return count - (
                max(
                    abs(a - b)
                    for a, b in zip(shares, sorted((each.share for each in groups), reverse=True), strict=True)
                )
                > SAME_SHARE
            )
        return count

    @property
    def is_firm(self) -> bool:
        return self.count(LENIENT) == self.count(STRICT) == len(self.groups())


@dataclass(frozen=True)
class Judgement:
    support: Support
    count: int
    advantage: float  # of the best model's BIC over the base model's
    # The "rule" stands, or gives way to the "measurement", a "freer" model, "further" classes or a small "tail".
    grounds: str


def judge(screening: Screening, rule_count: int, counts: range, range_given: bool) -> Judgement:
    support, base = Support(screening.models), screening.base
    advantage, count = min(base.bics) - min(screening.models[0].bics), support.count()
    grounds = "rule"
    if not screening.comparable:
        grounds = "measurement"
    elif advantage >= DECISIVE:
        grounds = "freer"
    elif not range_given and base.classes > rule_count == counts[-1]:
        grounds = "further"
    else:
        # The tests and ABIC give a few people in a tail their own class long before BIC does.
        solution = base.solutions[min(rule_count, len(base.solutions)) - 1]
        least = len(solution) - sum(each.share < SMALL_SHARE for each in solution) if solution else rule_count
        count = next(k for k in range(rule_count, 0, -1) if k <= max(least, 1) or support.margin(k) >= DECISIVE)
        grounds = "tail" if count < rule_count else "rule"
    return Judgement(support, max(count, counts[0]), advantage, grounds)
