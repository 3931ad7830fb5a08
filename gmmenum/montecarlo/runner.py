"""Running replications on this machine or on Dask."""

from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError

from threadpoolctl import threadpool_limits

from gmmenum.errors import InputError
from gmmenum.estimation.processes import as_finished, in_processes
from gmmenum.montecarlo.plan import Task, estimator_version
from gmmenum.montecarlo.replicate import Record, replicate

RESUME = "Finished replications are saved; run the same command to resume."


def run_tasks(tasks: Iterable[Task], jobs: int, scheduler: str | None) -> Iterator[tuple[Task, Record]]:
    """Yield each task and its record, in the order that they finish."""
    if scheduler:
        yield from _on_dask(tasks, scheduler)
        return
    try:
        yield from in_processes(replicate, tasks, jobs)
    except BrokenExecutor:
        raise InputError(f"A worker process was killed, perhaps for lack of memory. {RESUME}") from None


def _replicate_remotely(task: Task) -> tuple[str, Record]:
    with threadpool_limits(1):
        return estimator_version(), replicate(task)


def _on_dask(tasks: Iterable[Task], address: str) -> Iterator[tuple[Task, Record]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask. Install gmmenum with its extra: pip install '.[dask]'.") from None
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        executor = client.get_executor(pure=False)
        try:
            # Workers may join at any time, as they do from a queue.
            for task, (version, record) in as_finished(
                executor, _replicate_remotely, tasks, lambda: 4 + 3 * sum(client.nthreads().values())
            ):
                if version != estimator_version():
                    raise InputError("A Dask worker has another version of gmmenum. Install the same one everywhere.")
                yield task, record
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            raise InputError(f"The Dask cluster failed: {error!r}. {RESUME}") from None
