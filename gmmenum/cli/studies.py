"""gmmenum simulate, generate and power: the commands that draw data."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from gmmenum.cli.shared import (
    ChosenClasses,
    ChosenModel,
    DesignFile,
    Format,
    FormatOption,
    Jobs,
    Seed,
    Study,
    emit,
    joined,
    note,
    option,
    progress,
)
from gmmenum.errors import InputError

if TYPE_CHECKING:
    from gmmenum.montecarlo.plan import Plan

Reps = Annotated[int | None, option("Data sets in each condition. Default: the design's, or 200.", "INT")]
Sizes = Annotated[list[str] | None, option("Sample sizes, such as 200,400,800.", "LIST", "--n")]
Separations = Annotated[list[str] | None, option("Class separations (MD). Default: the design's.", "LIST")]
PseudoR2s = Annotated[list[str] | None, option("The covariates' pseudo-R2 for class. Default: the design's.", "LIST")]
Starts = Annotated[int | None, option("The least number of random starts. Default: the design's or result's.", "INT")]
Draws = Annotated[int | None, option("Most BLRT draws; 0 skips the test. Default: the design's or result's.", "INT")]
Scheduler = Annotated[str | None, option("Run on the Dask scheduler at this address.", "ADDRESS")]
Out = Annotated[Path | None, option("Keep the replications, summaries and a figure here.", "DIR")]


def simulate(
    study: Study = None,
    design: DesignFile = None,
    reps: Reps = None,
    n: Sizes = None,
    separation: Separations = None,
    pseudo_r2: PseudoR2s = None,
    starts: Starts = None,
    draws: Draws = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    format: FormatOption = Format.table,
    out: Out = None,
) -> None:
    """Run a Monte Carlo study of class enumeration: one of the paper's, or your own.

    Finished replications are saved as they come, and the same command resumes.

    Example: gmmenum simulate --study 1 --reps 20 --n 400
    """
    from gmmenum.montecarlo.plan import plan_design

    slices = {"n": joined(n), "separation": joined(separation), "pseudo_r2": joined(pseudo_r2)}
    plan = plan_design(_design_path(study, design), seed, slices, reps, starts, draws)
    _run(plan, jobs, scheduler, format, out)


def power(
    source: Annotated[Path, Argument(help="A result.json from fit (or its folder), or a design as a .toml file.")],
    n: Sizes = None,
    model: ChosenModel = None,
    classes: ChosenClasses = None,
    reps: Reps = None,
    starts: Starts = None,
    draws: Draws = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    format: FormatOption = Format.table,
    out: Out = None,
) -> None:
    """Find how often a study like yours would arrive at the right class count.

    Without --n it tries the sample size of the result, or those of the design. It reruns the stated model, without
    the check.

    Example: gmmenum power result.json --n 200,400,800
    """
    from gmmenum.montecarlo.power import plan_power

    plan = plan_power(source, model, classes, joined(n), seed, reps, starts, draws)
    cohort = next(iter(plan.populations.values())).cohort
    if plan.about.purpose == "fitted power" and cohort.last_wave:
        note(
            "This result is from an earlier gmmenum, which saved no patterns of attendance. If people were seen at "
            "different waves or ages by design, these rates will be too high: fit the data again first."
        )
    if plan.about.purpose == "fitted power" and cohort.cluster_size:
        note("People in a cluster are drawn no more alike than others. Where real ones are, these rates are too high.")
    _run(plan, jobs, scheduler, format, out)


def generate(
    study: Study = None,
    design: DesignFile = None,
    n: Annotated[int | None, option("The sample size. Default: the design's first.", "INT", "--n")] = None,
    separation: Annotated[float | None, option("The class separation (MD). Default: the design's first.", "MD")] = None,
    pseudo_r2: Annotated[float | None, option("The covariates' pseudo-R2. Default: the design's first.", "R2")] = None,
    replication: Annotated[int, option("Which of simulate's data sets to write.", "INT")] = 1,
    seed: Seed = 1,
) -> None:
    """Write one simulated data set as CSV.

    Example: gmmenum generate --study 1 --separation 3.9 --n 1000 --pseudo-r2 0.3
    """
    from gmmenum.montecarlo.design import read_design
    from gmmenum.montecarlo.generate import generate_table, request_for
    from gmmenum.report.formats import to_csv

    given = {"n": n, "separation": separation, "pseudo_r2": pseudo_r2}
    slices = {name: str(value) for name, value in given.items() if value is not None}
    emit(to_csv(generate_table(_design_path(study, design), seed, slices, replication)))
    if design:
        words = request_for(read_design(design, {}).population).command_words
        note(f"gmmenum fit reads these data with: {shlex.join(words)}")


def _design_path(study: int | None, design: Path | None) -> Path:
    from gmmenum.montecarlo.design import DESIGNS

    if (study is None) == (design is None):
        raise InputError("Choose one design: --study 1, --study 2, or --design FILE.")
    return design or DESIGNS / f"study{study}.toml"


def _run(plan: "Plan", jobs: int | None, scheduler: str | None, format: Format, out: Path | None) -> None:
    from gmmenum.estimation.workers import job_count
    from gmmenum.montecarlo.outcome import summarise
    from gmmenum.montecarlo.runner import run_tasks
    from gmmenum.montecarlo.store import open_store
    from gmmenum.report.folder import STUDY_FILES, Folder
    from gmmenum.report.simulation import render_outcome, save_outcome

    jobs = job_count(jobs)
    folder = Folder(out, STUDY_FILES) if out else None
    with open_store(plan, out) as store:
        total, pending = len(plan.populations) * plan.replications, store.pending(plan)
        if pending:
            note(
                f"{total - len(pending):,} of {total:,} data sets are done. Finished ones are saved in "
                f"{store.path.parent}"
            )
            with progress("Simulating", total, total - len(pending), first_note=2) as advance:
                for task, record in run_tasks((plan.task(*key) for key in pending), jobs, scheduler, note):
                    store.add(task, record)
                    advance(1)
        outcome = summarise(store, list(plan.populations), plan.replications, plan.about)
    try:
        emit(render_outcome(outcome, format.value))
    finally:
        if folder:
            save_outcome(outcome, folder)
