"""Independent jobs on all cores, with a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from typing import Any

from tqdm import tqdm

allotted_cores: ContextVar[int | None] = ContextVar("allotted_cores", default=None)  # set within a cluster's task

_JOBS_AHEAD = 16  # for each thread, so that one slow job idles none


class Memo(dict):
    """``functools.cache`` of one argument, for a closure that may be sent to another machine."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __missing__(self, key: Any) -> Any:
        return self.setdefault(key, self.function(key))


def core_count() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return allotted_cores.get() or own


def one_blas_thread() -> AbstractContextManager:
    """For jobs that already use every core."""
    from threadpoolctl import threadpool_limits  # importing it sets an environment variable

    return threadpool_limits(1)


def with_progress[Result](items: Iterable[Result], total: int, label: str | None) -> Iterator[Result]:
    """Advance a ``progress_bar`` with each item."""
    with progress_bar(total, label) as bar:
        for item in items:
            yield item
            bar.update()


def progress_bar(total: int, label: str | None, unit: str = "it") -> tqdm:
    """A bar with the time remaining, on standard error, if there is a ``label`` and the wait is noticeable."""
    return tqdm(desc=label, total=total, unit=unit, disable=label is None, leave=False, delay=0.5, smoothing=0.05)


def in_order[Job](submit: Callable[[Job], Any], jobs: Iterable[Job], ahead: Callable[[], int]) -> Iterator[Any]:
    """The results of the futures that ``submit`` gives, with no more than so many ``ahead`` at once."""
    running = deque[Future]()
    for job in jobs:
        running.append(submit(job))
        while running and (running[0].done() or len(running) > ahead()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def stream_jobs[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], *, threads: int | None = None
) -> Iterator[Result]:
    """Map ``work`` over ``jobs``, by default on all cores, and yield the results in order. Jobs are taken as needed.

    Compiled code releases the interpreter lock. JAX's float mode is per thread, so ``work`` sets its own.
    """
    pool = ThreadPoolExecutor(threads := threads or core_count())
    try:
        yield from in_order(lambda job: pool.submit(copy_context().run, work, job), jobs, lambda: _JOBS_AHEAD * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], *, label: str | None = None
) -> list[Result]:
    """All the results of ``stream_jobs``."""
    if len(jobs) == 1:
        return [work(jobs[0])]
    return list(with_progress(stream_jobs(work, jobs), len(jobs), label))
