"""Independent jobs on all cores, with a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")

_JOBS_AHEAD = 16  # for each core, so that one slow job idles no thread


def core_count() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager:
    """For jobs that already use every core."""
    from threadpoolctl import threadpool_limits  # importing it sets an environment variable

    return threadpool_limits(1)


def with_progress(items: Iterable[Result], total: int, label: str | None) -> Iterable[Result]:
    """Advance a ``progress_bar`` with each item."""
    with progress_bar(total, label) as bar:
        for item in items:
            yield item
            bar.update()


def progress_bar(total: int, label: str | None, unit: str = "it") -> tqdm:
    """A bar with the time remaining, on standard error, if there is a ``label`` and the wait is noticeable."""
    return tqdm(desc=label, total=total, unit=unit, disable=label is None, leave=False, delay=0.5, smoothing=0.05)


def stream_jobs(
    work: Callable[[Job], Result], jobs: Sequence[Job], *, label: str | None = None, most: int | None = None
) -> Iterator[Result]:
    """Map ``work`` over ``jobs`` in threads, at ``most`` so many at once, and yield the results in order.

    Compiled code releases the interpreter lock. JAX's float mode is per thread, so ``work`` sets its own.
    """
    pool = ThreadPoolExecutor(min(core_count(), most or core_count()))
    try:
        yield from with_progress(pool.map(work, jobs), len(jobs), label)
    finally:
        pool.shutdown(cancel_futures=True)


def stream_lazily(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """As ``stream_jobs``, but for jobs too many to hold at once. They are made just ahead of the threads."""
    pool, running = ThreadPoolExecutor(core_count()), deque[Future[Result]]()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            while running and (running[0].done() or len(running) > _JOBS_AHEAD * core_count()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, label: str | None = None) -> list[Result]:
    """All the results of ``stream_jobs``."""
    return list(stream_jobs(work, jobs, label=label))
