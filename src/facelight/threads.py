"""Work shared between cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_MOST_THREADS = 4  # past this, the interpreter's lock is the limit
_WORKER = "facelight"

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return count or 1


def free_cores() -> int:
    """How many threads the caller may keep busy: one, if it is itself one of several."""
    is_worker = threading.current_thread().name.startswith(_WORKER)
    return 1 if is_worker else min(usable_cores(), _MOST_THREADS)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]`, on several threads."""
    threads = min(len(items), free_cores())
    if threads < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, _WORKER) as pool:
        return list(pool.map(work, items))
