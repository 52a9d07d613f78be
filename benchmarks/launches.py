"""What an accelerator would have to wait for, counted on a CPU that batches as an 8 GB card does.

A job cannot finish sooner than its host code and its launches, however fast the card is.

python -m benchmarks.launches [JOB_NUMBER ...]
"""

import ctypes
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.device import JOBS
from benchmarks.measure import run, show

CARD_BYTES = 8 * 10**9
SECONDS_A_LAUNCH = 5e-6
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
MOST_BYTES = 16 << 30  # a trace has an event for each launch


def warm_seconds(job):
    job()
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def waits(job):
    """The launches of a warm run, and the seconds in which no compiled program was running."""
    import jax

    from jaxsfs._runtime import backend

    # A card's allocator keeps its memory, so the CPU's must too, or giving it back would count as host code.
    for option, value in ((M_TRIM_THRESHOLD, -1), (M_MMAP_MAX, 0), (M_ARENA_MAX, 1)):
        ctypes.CDLL(None).mallopt(option, value)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    backend.current = lambda: backend.Backend(True, CARD_BYTES)
    backend.threads = lambda *_: 1  # so that host code cannot hide behind another thread's kernels
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    job()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            start = time.perf_counter()
            job()
            seconds = time.perf_counter() - start
        planes = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb")))).planes
    events = (event for plane in planes for line in plane.lines for event in line.events)
    spans = [
        (event.start_ns, event.end_ns)
        for event in events
        if not event.name.startswith("end: ") and "hlo_op" in dict(event.stats)
    ]
    starts, ends = np.array(sorted(spans)).T
    ends = np.maximum.accumulate(ends)  # a loop's span holds those of its body
    busy = ends[-1] - starts[0] - np.maximum(starts[1:] - ends[:-1], 0).sum()
    return len(spans), seconds - busy / 1e9


def launches(args=None, numbers=None):
    rows = []
    for number in numbers or range(len(JOBS)):
        seconds, (count, host) = (
            run(sys.executable, "-m", "benchmarks.launches", mode, number, cores=2).output
            for mode in ("--time", "--count")
        )
        rows.append([list(JOBS)[number], seconds, count, host, (host + count * SECONDS_A_LAUNCH) / seconds])
    show("Waits of an accelerator", ["Job", "Two cores, s", "Launches", "Host, s", "Share of the two-core time"], rows)


if __name__ == "__main__":
    os.environ["JAX_PLATFORMS"] = "cpu"
    if sys.argv[1:2] in (["--time"], ["--count"]):
        measure = warm_seconds if sys.argv[1] == "--time" else waits
        print(json.dumps(measure(list(JOBS.values())[int(sys.argv[2])])))
    else:
        launches(numbers=list(map(int, sys.argv[1:])))
