"""Using the machine well: every core, and compiled programs kept between runs."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plumepilot_host.support.processes import cores

MOST_THREADS = 8  # each holds a batch of plumes in memory


def keep_compiled_programs() -> None:
    import jax

    if not jax.config.jax_compilation_cache_dir:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(cache / "plumepilot"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def in_parallel[T, R](work: Callable[[T], R], jobs: Iterable[T]) -> Iterator[R]:
    """Results in the jobs' order. Threads are enough, since compiled programs release the interpreter's lock."""
    pool = ThreadPoolExecutor(min(cores(), MOST_THREADS))
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)
