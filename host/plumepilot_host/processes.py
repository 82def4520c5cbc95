"""Spreading numpy work over the cores. It holds the interpreter's lock, so threads would not help."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _begin() -> None:
    import scipy.linalg  # noqa: F401  # only a library that is loaded can be limited

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threadpool_limits(1)


@contextlib.contextmanager
def processes(count: int) -> Iterator[ProcessPoolExecutor]:
    # Forking a process that has started JAX can hang.
    pool = ProcessPoolExecutor(min(cores(), count), multiprocessing.get_context("spawn"), _begin)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def in_processes(work: Callable[..., R], jobs: Sequence[tuple[Any, ...]]) -> Iterator[R]:
    """Results in the jobs' order."""
    if min(len(jobs) // 2, cores()) < 2:
        yield from (work(*job) for job in jobs)
        return
    with processes(len(jobs)) as pool:
        yield from pool.map(work, *zip(*jobs, strict=True))
