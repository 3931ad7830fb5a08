"""Which of a drawn data set's columns an analysis uses."""

from dataclasses import dataclass, replace

from gmmenum.model.observations import Observations, Role


@dataclass(frozen=True)
class Selection:
    """By default all of them, each in the role that it has in the population."""

    roles: tuple[Role | None, ...] | None = None  # of each covariate; None leaves it out
    time_varying: tuple[int, ...] | None = None
    ignored: tuple[str, ...] = ()  # of weights, clusters and strata

    def of(self, data: Observations) -> Observations:
        if self.roles is not None:
            kept = {at: role for at, role in enumerate(self.roles) if role}
            data = replace(data, covariates=data.covariates[:, list(kept)], roles=tuple(kept.values()))
        if self.time_varying is not None:
            data = replace(data, time_varying=data.time_varying[:, list(self.time_varying)])
        weights, clusters, strata = (
            None if name in self.ignored else getattr(data, name) for name in ("weights", "clusters", "strata")
        )
        return replace(data, weights=weights, clusters=clusters, strata=strata)
