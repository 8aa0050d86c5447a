"""Work shared between cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

_MOST_THREADS = 4  # past this, the interpreter's lock is the limit
_MOST_AHEAD = 6
_WORKER = "facelight"
_limit: int | None = None

Item = TypeVar("Item")
Result = TypeVar("Result")


def limit_cores(count: int | None) -> None:
    """Keep this whole process, with OpenCV under it, to that many threads; None lifts the limit."""
    global _limit
    if count != _limit:
        import cv2

        _limit = count
        cv2.setNumThreads(-1 if count is None else usable_cores())


def usable_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(count or 1, _limit or sys.maxsize)


def free_cores() -> int:
    """How many threads the caller may keep busy: one, if it is itself one of several."""
    is_worker = threading.current_thread().name.startswith(_WORKER)
    return 1 if is_worker else min(usable_cores(), _MOST_THREADS)


def worker_pool() -> ThreadPoolExecutor:
    """A thread for each core, whose work starts no threads of its own."""
    return ThreadPoolExecutor(free_cores(), _WORKER)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on several threads."""
    if min(len(items), free_cores()) < 2:
        return [work(item) for item in items]
    with worker_pool() as pool:
        return list(pool.map(work, items))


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
