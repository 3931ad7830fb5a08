"""Threads for the compiled core. How many there are never changes a result."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TypeVar

from gmmenum.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """As `loky.cpu_count`, without the time that importing loky takes."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container's quota and its period, in cgroups 2 and 1. No quota is written "max" or -1.
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            if quota > 0 and period > 0:
                return min(cores, -(-quota // period))
    return cores


def job_count(asked: int | None) -> int:
    if asked is not None and asked < 1:
        raise InputError("--jobs must be 1 or more.")
    return min(asked or usable_cores(), 4 * usable_cores())


class Stopped(Exception):
    """Another thread was interrupted or failed."""


class _Held(threading.local):
    depth = 0
    has_turn = False


class Workers:
    """`map` may nest freely; `with workers:` holds one of the `jobs` cores."""

    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs
        self.stop = bytearray(1)  # the core polls this
        self._cores = threading.Semaphore(jobs)
        self._held, self._turn = _Held(), threading.Lock()

    def __enter__(self) -> None:
        self._held.depth += 1
        if self._held.depth == 1:
            self._cores.acquire()

    def __exit__(self, *_: object) -> None:
        self._held.depth -= 1
        if not self._held.depth:
            self._cores.release()
        if self.stop[0]:
            raise Stopped

    @contextmanager
    def taking_turns(self) -> Iterator[None]:
        """For a small task: one core throughout, and Python code only while no other such task runs any.

        NumPy drops the GIL at nearly every step. Passing it back and forth would cost more than a second core gains.
        """
        with self, nullcontext() if self._held.has_turn else self._turn:
            had_turn, self._held.has_turn = self._held.has_turn, True
            try:
                yield
            finally:
                self._held.has_turn = had_turn

    def in_core(self, function: Callable[..., Output], *arguments: object) -> Output:
        """Give others their turn during a call to the compiled core."""
        if not self._held.has_turn:
            return function(*arguments)
        self._turn.release()
        try:
            return function(*arguments)
        finally:
            self._turn.acquire()

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """Items start in order, and may wait for earlier ones."""
        if self.jobs == 1 or len(items) < 2 or self._held.depth:
            return [function(item) for item in items]
        return self.in_threads(function, items)

    def map_on_own_cores(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """As `map`, but each of several items keeps one core throughout, which bounds the memory in use."""

        def holding(item: Item) -> Output:
            with self:
                return function(item)

        return self.map(holding if len(items) > 1 else function, items)

    def in_threads(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """As `map`, but this thread only waits, and so notices Ctrl-C at once."""
        with ThreadPoolExecutor(min(len(items), self.jobs)) as pool:
            try:
                futures = [pool.submit(function, item) for item in items]
                while (state := wait(futures, 0.2, FIRST_EXCEPTION)).not_done:
                    for future in state.done:
                        if not isinstance(future.exception(), Stopped):
                            future.result()
                return [future.result() for future in futures]
            except BaseException:
                self.stop[0] = 1
                raise
