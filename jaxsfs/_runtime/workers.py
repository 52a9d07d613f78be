"""Independent jobs on all cores, with a progress bar."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use, which a cluster's scheduler can restrict."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], *, label: str | None = None) -> list[Result]:
    """Map ``work`` over ``jobs`` in threads, in order. A ``label`` shows a bar on standard error.

    Compiled code releases the interpreter lock. JAX's float mode is per thread, so ``work`` sets its own.
    """
    pool = ThreadPoolExecutor(core_count())
    try:
        results = pool.map(work, jobs)
        return list(tqdm(results, desc=label, total=len(jobs), disable=label is None, leave=False, delay=0.5))
    finally:
        pool.shutdown(cancel_futures=True)
