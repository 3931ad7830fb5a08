"""Running replications on this machine or on Dask."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError

from threadpoolctl import threadpool_limits

from gmmenum.errors import InputError
from gmmenum.estimation.processes import as_finished, in_processes
from gmmenum.montecarlo.plan import Task, estimator_version
from gmmenum.montecarlo.replicate import Record, replicate

RESUME = "Finished replications are saved; run the same command to resume."


def run_tasks(
    tasks: Iterable[Task], jobs: int, scheduler: str | None, note: Callable[[str], None] = lambda text: None
) -> Iterator[tuple[Task, Record]]:
    """Yield each task and its record, in the order that they finish. `note` hears why nothing is happening."""
    if scheduler:
        yield from _on_dask(tasks, scheduler, note)
        return
    try:
        yield from in_processes(replicate, tasks, jobs)
    except BrokenExecutor as error:
        raise InputError(f"{_why_broken(error)} {RESUME}") from None


def _why_broken(error: BrokenExecutor) -> str:
    # loky gives the workers' exit codes only in its message, as in {SIGSEGV(-11)}.
    codes = re.search(r"\{(\w+\(-?\d+\))", str(error))
    if codes and codes[1].startswith("SIGKILL"):
        return "A worker process was killed, by a person or by the system for lack of memory. Fewer --jobs need less."
    cause = codes[1] if codes else str(error.__cause__ or error).strip('"\n').splitlines()[-1].rstrip(".")
    return f"A worker process stopped unexpectedly: {cause}."


def _replicate_remotely(task: Task) -> tuple[str, Record]:
    with threadpool_limits(1):
        return estimator_version(), replicate(task)


def _on_dask(tasks: Iterable[Task], address: str, note: Callable[[str], None]) -> Iterator[tuple[Task, Record]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask. Install gmmenum with its extra: pip install '.[dask]'.") from None
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        executor, had_workers = client.get_executor(pure=False), True

        def window() -> int:
            # Workers may join at any time, as they do from a queue.
            nonlocal had_workers
            n_threads: int = sum(client.nthreads().values())
            if had_workers and not n_threads:
                note(f"The Dask scheduler has no workers. Waiting for one; start it with: dask worker {address}")
            had_workers = n_threads > 0
            return 4 + 3 * n_threads

        try:
            for task, (version, record) in as_finished(executor, _replicate_remotely, tasks, window):
                if version != estimator_version():
                    raise InputError("A Dask worker has another version of gmmenum. Install the same one everywhere.")
                yield task, record
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            raise InputError(f"The Dask cluster failed: {error!r}. {RESUME}") from None
