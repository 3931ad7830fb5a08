"""What a simulation will run: populations, analyses and replications."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gmmenum.enumeration.settings import Settings
from gmmenum.errors import InputError
from gmmenum.model.observations import Observations
from gmmenum.model.population import Population
from gmmenum.montecarlo.analyses import plan_analyses, select_columns
from gmmenum.montecarlo.design import read_design
from gmmenum.montecarlo.populations import build_population
from gmmenum.montecarlo.sampling import MOST_CLUSTERED
from gmmenum.montecarlo.selection import Selection
from gmmenum.plain import plain

MOST_DATA_SETS = 1_000_000


@dataclass(frozen=True, order=True)
class Condition:
    """A fitted solution has no separation or pseudo-R² to set, and a design need have no separation."""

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
    selection: Selection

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
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        if not 1 <= self.replications <= MOST_DATA_SETS // len(self.populations):
            raise InputError(f"--reps must be 1 or more, with at most {MOST_DATA_SETS:,} data sets in all.")
        if not self.analyses[0].most_classes >= self.about.true_classes:
            raise InputError(f"The analysis must try at least the {self.about.true_classes} true classes.")

    def task(self, condition: Condition, replication: int) -> Task:
        return Task(
            self.about.study, condition, replication, self.populations[condition], self.analyses, self.selection
        )

    def fingerprint(self) -> str:
        """The same for any slice, and different whenever a replication's result could be."""
        described = json.dumps(
            plain([self.about.study, self.source, self.analyses, self.selection, estimator_version()])
        )
        return hashlib.sha256(described.encode()).hexdigest()[:16]


@cache
def estimator_version() -> str:
    """A hash of the code that decides a replication, so that nobody has to remember to raise a number."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    patterns = [
        "core/*.pxi",
        "core/*.h",
        "core/*.py",
        "model/**/*.py",
        "estimation/*.py",
        "enumeration/*.py",
        "checking/*.py",
    ]
    patterns += ["data/waves.py", "data/checks.py"]
    drawing = "design", "stated", "populations", "sampling", "selection", "plan", "replicate"
    patterns += [f"montecarlo/{name}.py" for name in drawing]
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
    population, grid = design.population, design.conditions
    if population.survey.cluster_correlation and max(grid.n) > MOST_CLUSTERED:
        raise InputError(f"A design with a cluster_correlation takes at most {MOST_CLUSTERED:,} people. Lower n.")
    separations: list[float | None] = [*grid.separation] or [None]
    built = {pair: build_population(population, *pair) for pair in product(set(separations), set(grid.pseudo_r2))}
    conditions = sorted({Condition(*each) for each in product(separations, grid.n, grid.pseudo_r2)})
    return Plan(
        about=About(design.name, design.title or design.name, len(population.shares)),
        populations={each: built[each.separation, each.pseudo_r2 or 0] for each in conditions},
        analyses=plan_analyses(design, built[separations[0], grid.pseudo_r2[0]], seed, starts, draws),
        replications=design.replications if reps is None else reps,
        source=population.model_dump_json(),
        selection=select_columns(design),
    )
