"""Where a folder's photos are worked on: here, in a process for each core, or on Ray."""

import logging
import multiprocessing
import os
import re
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from facelight.errors import SetupError
from facelight.threads import finished, limit_cores

_RAY_RETRIES, _RAY_SECONDS = 5, 10


@dataclass(frozen=True)
class Workers:
    """count: how many calls run at once. deaths: what a call raises if its worker was killed."""

    submit: Callable[..., Future[Any]]
    count: int
    deaths: tuple[type[BaseException], ...] = ()


@contextmanager
def in_this_process() -> Iterator[Workers]:
    def submit(work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return finished(work(*arguments))

    yield Workers(submit, 1)


@contextmanager
def in_processes(count: int) -> Iterator[Workers]:
    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)

    pool = new_pool()

    def submit(work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        nonlocal pool
        try:
            return pool.submit(work, *arguments)
        except BrokenProcessPool:
            pool.shutdown()
            pool = new_pool()
            return pool.submit(work, *arguments)

    try:
        yield Workers(submit, count, (BrokenProcessPool,))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    def end_with_parent() -> None:
        assert parent
        parent.join()
        os._exit(1)

    parent = multiprocessing.parent_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    limit_cores(1)


@contextmanager
def on_ray(address: str, most: int | None) -> Iterator[Workers]:
    """Ray tries a call again if its worker or its machine dies."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        # Ray would go on trying a wrong address for many minutes.
        if place := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:(\d+)", address):
            socket.create_connection((place[1], int(place[2])), _RAY_SECONDS).close()
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, OverflowError, ValueError, RuntimeError) as error:
        raise SetupError(f"cannot reach Ray at {address}: {error}") from error
    try:
        remote = ray.remote(num_cpus=1, max_retries=_RAY_RETRIES)(_on_one_core)
        cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
        yield Workers(
            lambda *call: remote.remote(*call).future(),
            min(most or cores, cores),
            (ray.exceptions.RayError,),
        )
    finally:
        ray.shutdown()


def _on_one_core(work: Callable[..., Any], *arguments: Any) -> Any:
    limit_cores(1)
    return work(*arguments)
