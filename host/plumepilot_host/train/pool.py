"""Where a generation's jobs run: on this machine's cores, or on an existing Ray cluster.

A job's result depends on the job alone, so the model does not depend on who ran what.
"""

import contextlib
import logging
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Params
from plumepilot_host.support.compute import in_parallel, keep_compiled_programs
from plumepilot_host.support.extras import needing

type Pool = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], list[Any]]
MEMBERS = 128  # in one job; a larger population is split
RETRIES = 20  # of a job whose workers keep dying


def locally(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
    return list(in_parallel(lambda job: work(*job), jobs))


def parts_of(params: Params) -> list[Params]:
    """Of a population, whose members are the last axis."""
    members = next(iter(params.values())).shape[-1]
    return [
        {name: values[..., at : at + MEMBERS] for name, values in params.items()} for at in range(0, members, MEMBERS)
    ]


def _on_worker[R](work: Callable[..., R], *job: object) -> R:
    keep_compiled_programs()
    return work(*job)


def _check(address: str) -> None:
    """Ray itself would go on trying for minutes, and takes some words as an order to start a cluster."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65_535:
        raise InputError(f"--cluster must be the HOST:PORT that `ray start --head` printed, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), 5).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}; start one with `ray start --head`") from error


@contextlib.contextmanager
def open_pool(cluster: str | None) -> Iterator[Pool]:
    if cluster is None:
        yield locally
        return
    with needing("cluster", "--cluster"):
        import ray
    _check(cluster)

    def on_cluster(work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> list[Any]:
        try:
            return ray.get([task.remote(work, *job) for job in jobs])
        except ray.exceptions.RayTaskError as error:
            raise InputError(f"a node failed: {error.cause!r}; each needs this PlumePilot, and its files") from error
        except ray.exceptions.RayError as error:
            raise OSError(f"the cluster was lost: {error}; --resume goes on") from error

    ray.init(cluster, logging_level=logging.ERROR, log_to_driver=False)
    task = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_on_worker)
    try:
        yield on_cluster
    finally:
        ray.shutdown()
