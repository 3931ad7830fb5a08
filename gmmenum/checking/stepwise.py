"""A stepwise search, by BIC, through the combinations of freer choices."""

from collections.abc import Callable, Sequence

from gmmenum.checking.candidate import Candidate
from gmmenum.checking.rivals import Choice
from gmmenum.enumeration.sequence import NUMERICAL_FAULTS
from gmmenum.enumeration.settings import Settings
from gmmenum.estimation.workers import Workers
from gmmenum.model.observations import Observations
from gmmenum.model.spec import Spec

Combination = frozenset[Choice]
MOST_STEPS = 5
WORTH_A_STEP = 2  # BIC points


class Stepwise:
    def __init__(
        self,
        data: Observations,
        stated: Spec,
        settings: Settings,
        counts: tuple[int, int],
        workers: Workers,
        progress: Callable[[], None],
    ) -> None:
        """Every model gets at least the first of `counts` classes, and at most the second."""
        self.data, self.stated, self.settings, self.counts = data, stated, settings, counts
        self.workers, self._progress = workers, progress
        self.tried: dict[Combination, Candidate | None] = {}

    @property
    def candidates(self) -> dict[Combination, Candidate]:
        """The lowest BIC first."""
        fitted = ((key, each) for key, each in self.tried.items() if each)
        return dict(sorted(fitted, key=lambda item: round(min(item[1].bics), 2)))

    def _bic(self, combination: Combination) -> float:
        candidate = self.tried.get(combination)
        return min(candidate.bics) if candidate else float("inf")

    def _fit(self, combination: Combination) -> Candidate | None:
        changes = tuple(change for choice in sorted(combination, key=Choice.place) for change in choice.changes)
        candidate = Candidate.attempt(self.data, self.stated, changes, self.settings, self.workers)
        try:
            if candidate:
                candidate.screen(*self.counts)
        except NUMERICAL_FAULTS:
            candidate = None
        self._progress()
        return candidate

    def fit(self, combinations: Sequence[Combination]) -> None:
        new = [each for each in dict.fromkeys(combinations) if each not in self.tried]
        self.tried |= zip(new, self.workers.map_on_own_cores(self._fit, new), strict=True)

    def search_further(self, n_best: int, most_classes: int, *others: Combination) -> None:
        """The verdict rests on the best few and these others, so they get more starts and more classes."""
        candidates = self.candidates
        chosen = [candidates[key] for key in dict.fromkeys([*list(candidates)[:n_best], *others])]
        self.workers.map(lambda candidate: candidate.screen(self.counts[0], most_classes, extra_rounds=1), chosen)

    def run(self, base: Combination, choices: Sequence[Choice]) -> None:
        """From the best model so far, try every change of one aspect; then all those that helped, at once."""
        current = base
        for _ in range(MOST_STEPS):
            steps = [_with(current, choice) for choice in choices]
            self.fit([current, *steps, *(current - {choice} for choice in choices if choice in current)])
            together = current
            for choice, step in sorted(
                zip(choices, steps, strict=True), key=lambda pair: -round(self._bic(pair[1]), 2)
            ):
                together = _with(together, choice) if self._bic(step) < self._bic(current) else together
            self.fit([together])
            best = next(iter(self.candidates), current)
            if not self._bic(best) < self._bic(current) - WORTH_A_STEP:
                break
            current = best


def _with(combination: Combination, choice: Choice) -> Combination:
    return frozenset(each for each in combination if each.aspect != choice.aspect) | {choice}
