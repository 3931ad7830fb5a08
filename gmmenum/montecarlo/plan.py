"""What a simulation will run: populations, analyses and replications."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.model.growth import POLYNOMIALS
from gmmenum.model.observations import Observations
from gmmenum.model.population import Population
from gmmenum.model.spec import MODELS, Spec
from gmmenum.montecarlo.design import read_design
from gmmenum.montecarlo.populations import build_population
from gmmenum.plain import plain

MOST_DATA_SETS = 1_000_000


@dataclass(frozen=True, order=True)
class Condition:
    """A fitted solution has no separation or pseudo-R² to set."""

    separation: float | None
    n: int
    pseudo_r2: float | None


@dataclass(frozen=True)
class Task:
    """One data set and its analyses. Nothing else decides its result."""

    study: str
    condition: Condition
    replication: int
    population: Population
    analyses: tuple[Settings, ...]

    def generator(self) -> np.random.Generator:
        labels = zlib.crc32(json.dumps([self.study, plain(self.condition)]).encode())
        return np.random.default_rng([self.analyses[0].seed, labels, self.replication])

    def draw(self, rng: np.random.Generator) -> tuple[Observations, NDArray[np.intp]]:
        return self.population.draw(self.condition.n, rng)


@dataclass(frozen=True)
class About:
    study: str
    title: str
    true_classes: int
    purpose: str = "study"  # or "power", or "fitted power" when the population is a fitted solution


@dataclass(frozen=True)
class Plan:
    about: About
    populations: dict[Condition, Population]
    analyses: tuple[Settings, ...]
    replications: int
    source: str  # whatever fixes the population of every possible condition

    def __post_init__(self) -> None:
        if not 1 <= self.replications <= MOST_DATA_SETS // len(self.populations):
            raise InputError(f"--reps must be 1 or more, with at most {MOST_DATA_SETS:,} data sets in all.")
        if not self.analyses[0].most_classes >= self.about.true_classes:
            raise InputError(f"The analysis must try at least the {self.about.true_classes} true classes.")

    def task(self, condition: Condition, replication: int) -> Task:
        return Task(self.about.study, condition, replication, self.populations[condition], self.analyses)

    def fingerprint(self) -> str:
        """The same for any slice, and different whenever a replication's result could be."""
        described = json.dumps([self.about.study, self.source, plain(self.analyses), estimator_version()])
        return hashlib.sha256(described.encode()).hexdigest()[:16]


@cache
def estimator_version() -> str:
    """A hash of the code that decides a replication, so that nobody has to remember to raise a number."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    patterns = ["core/*.pxi", "core/*.h", "core/*.py", "model/**/*.py", "estimation/*.py", "enumeration/*.py"]
    patterns += ["data/waves.py", "montecarlo/populations.py", "montecarlo/plan.py", "montecarlo/replicate.py"]
    for pattern in patterns:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()[:12]


def plan_design(
    path: Path,
    seed: int,
    slices: Mapping[str, str],
    reps: int | None = None,
    starts: int | None = None,
    draws: int | None = None,
) -> Plan:
    design = read_design(path, slices)
    population, analysis, grid = design.population, design.analysis, design.conditions
    models = tuple(model for model in MODELS if model in analysis.models) or (
        MODELS if population.covariates else ("u",)
    )
    if models != ("u",) and not population.covariates:
        raise InputError("The design asks for GP-GMM or DE-GMM, but its population has no covariates.")
    growth = analysis.growth or next(name for name, size in POLYNOMIALS.items() if size == len(population.growth_means))
    settings = Settings(
        spec=Spec(growth=growth, random=analysis.random, residuals=analysis.residuals),
        models=models,
        most_classes=len(population.shares) + 1 if analysis.classes is None else analysis.classes,
        starts=analysis.starts if starts is None else starts,
        draws=analysis.draws if draws is None else draws,
        alpha=analysis.alpha,
        seed=seed,
        min_class=0,
    )
    varies = dict.fromkeys(tuple(part.strip() for part in vary.split(",")) for vary in analysis.vary)
    built = {pair: build_population(population, *pair) for pair in product(set(grid.separation), set(grid.pseudo_r2))}
    conditions = sorted({Condition(*each) for each in product(grid.separation, grid.n, grid.pseudo_r2)})
    return Plan(
        about=About(design.name, design.title or design.name, len(population.shares)),
        populations={each: built[each.separation or 0, each.pseudo_r2 or 0] for each in conditions},
        analyses=tuple(replace(settings, spec=replace(settings.spec, vary=vary)) for vary in varies),
        replications=design.replications if reps is None else reps,
        source=population.model_dump_json(),
    )
