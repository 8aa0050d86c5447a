"""Work shared between cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

_MOST_THREADS = 4  # past this, the interpreter's lock is the limit
_MOST_AHEAD = 6
_WORKER = "facelight"
_limit: int | None = None

Item = TypeVar("Item")
Result = TypeVar("Result")


def limit_cores(count: int | None) -> None:
    """Keep this whole process to that many threads; None lifts the limit."""
    global _limit
    if count != _limit:
        import cv2

        _limit = count
        cv2.setNumThreads(1 if count else -1)


def usable_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, _limit or sys.maxsize)


def free_cores() -> int:
    """How many threads the caller may keep busy: one, if it is itself one of several."""
    is_worker = threading.current_thread().name.startswith(_WORKER)
    return 1 if is_worker else min(usable_cores(), _MOST_THREADS)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _WORKER)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def beside(work: Callable[[], Result]) -> Future[Result]:
    """Start work on another core, or do it now if the caller has no other."""
    if (threads := free_cores()) > 1:
        return _pool(threads).submit(work)
    return finished(work())


def finished(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future


def worker_pool() -> ThreadPoolExecutor:
    """A new thread for each core, whose work starts no threads of its own."""
    return ThreadPoolExecutor(free_cores(), _WORKER)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on several threads."""
    if min(len(items), threads := free_cores()) < 2:
        return [work(item) for item in items]
    return list(_pool(threads).map(work, items))


@contextmanager
def ahead(items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, which another thread makes a few steps before they are asked for."""
    if free_cores() < 2:
        yield items
        return
    pool = ThreadPoolExecutor(1, "ahead")

    def taken() -> Iterator[Item]:
        coming = deque(pool.submit(list, islice(items, 1)) for _ in range(_MOST_AHEAD))
        while made := coming.popleft().result():
            coming.append(pool.submit(list, islice(items, 1)))
            yield from made

    try:
        yield taken()
    finally:
        pool.shutdown(cancel_futures=True)
