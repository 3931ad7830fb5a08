"""Worker processes, for many small tasks that threads would queue up for the GIL."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@contextmanager
def process_pool(jobs: int) -> Iterator[Executor]:
    """Leaving stops the workers at once. If this process is killed, they leave when they fall idle."""
    from loky import ProcessPoolExecutor

    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        jobs = min(jobs, 60)  # Windows can wait for no more
    with _safe_path():
        pool = ProcessPoolExecutor(jobs, timeout=20, initializer=signal.signal, initargs=ignore_ctrl_c, env=ONE_THREAD)
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep new processes from importing a user's random.py. The pool's `env` misses loky's resource trackers."""
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("PYTHONSAFEPATH", None)
        else:
            os.environ["PYTHONSAFEPATH"] = before


def as_finished(
    pool: Executor, function: Callable[[Item], Output], items: Iterable[Item], window: Callable[[], int]
) -> Iterator[tuple[Item, Output]]:
    """Keep `window()` items in the pool at a time, so that memory stays flat."""
    waiting = iter(items)
    running: dict[Future[Output], Item] = {}
    while True:
        running |= {pool.submit(function, item): item for item in islice(waiting, max(window() - len(running), 0))}
        if not running:
            return
        for future in wait(running, 0.5, FIRST_COMPLETED).done:
            yield running.pop(future), future.result()


def in_processes(function: Callable[[Item], Output], items: Iterable[Item], jobs: int) -> Iterator[tuple[Item, Output]]:
    with process_pool(jobs) as pool:
        yield from as_finished(pool, function, items, lambda: 3 * jobs)
