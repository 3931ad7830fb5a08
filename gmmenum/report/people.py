"""A solution applied to the people of a panel."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from gmmenum.data.panel import Panel
from gmmenum.enumeration.analysis import Analysis
from gmmenum.enumeration.fits import Fit
from gmmenum.estimation.classify import posteriors
from gmmenum.model.observations import Observations
from gmmenum.model.parameters import Floats, Parameters
from gmmenum.report.means import Members


@dataclass(frozen=True)
class People:
    analysis: Analysis
    panel: Panel
    _known: list[tuple[Fit, Floats]] = field(default_factory=list)

    def _seen_by(self, fit: Fit) -> Observations:
        data = self.panel.data
        if fit.model == "u":
            data = replace(data, covariates=data.covariates[:, :0], roles=())
        return self.analysis.cohort.centred(data)

    def posteriors_at(self, fit: Fit, estimates: Parameters) -> Floats:
        return posteriors(fit.spec, estimates, fit.solution().origin, self._seen_by(fit))

    def posteriors(self, fit: Fit) -> Floats:
        """Of everyone who can be analysed, in the panel's order."""
        if not any(each is fit for each, _ in self._known):
            self._known.append((fit, self.posteriors_at(fit, fit.solution().estimates)))
        return next(found for each, found in self._known if each is fit)

    def fitted(self, fit: Fit) -> NDArray[np.bool_]:
        """Which of them the solution was fitted to."""
        if fit.n == self.analysis.n:
            return np.ones(len(self.panel.data), bool)
        labels = [str(label) for label in self.panel.ids()[self.panel.used]]
        return ~np.isin(labels, fit.left_out)

    def members(self, fit: Fit) -> Members:
        data, kept = self._seen_by(fit), self.fitted(fit)
        return Members(data if kept.all() else data.take(np.flatnonzero(kept)), self.posteriors(fit)[kept])
