"""Work spread over the cores with bounded memory."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

from data_tools.support.host import OWN_THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return joblib.cpu_count()


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Generator[Result, None, None]:
    """`map` on threads, in order, in the caller's context, and only a few items ahead of it."""
    workers = workers or cores()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, OWN_THREADS)
    try:
        for item in items:
            pending.append(pool.submit(contextvars.copy_context().run, function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def process_map(function: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    """`map` on processes, for work that holds the GIL. A few items are not worth starting them."""
    jobs = -1 if len(items) > 500 else 1
    run = joblib.Parallel(n_jobs=jobs, return_as="generator")
    return run(joblib.delayed(function)(item) for item in items)


def once(make: Callable[..., Result]) -> Callable[..., Result]:
    """Like `functools.cache`, but a second thread waits for the first one's result."""
    lock, cached = threading.Lock(), cache(make)

    def shared(*arguments: Hashable) -> Result:
        with lock:
            return cached(*arguments)

    shared.cache_clear = cached.cache_clear  # type: ignore[attr-defined]
    return shared
