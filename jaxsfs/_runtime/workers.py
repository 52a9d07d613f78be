"""Independent jobs on all cores, with a progress bar."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def with_progress(items: Iterable[Result], total: int, label: str | None) -> Iterable[Result]:
    """Show a bar on standard error if there is a ``label`` and the wait is noticeable."""
    return tqdm(items, desc=label, total=total, disable=label is None, leave=False, delay=0.5)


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


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, label: str | None = None) -> list[Result]:
    """All the results of ``stream_jobs``."""
    return list(stream_jobs(work, jobs, label=label))
