"""Jobs dealt among this machine's devices.

Each job runs by itself on one device. Lanes loop for as long as their data need, so sharding one array would make every
device wait for the slowest.
"""

from collections.abc import Callable, Iterable, Iterator

import jax

from jaxsfs._runtime import backend
from jaxsfs._runtime.workers import stream_jobs


def stream_on_devices[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], *, job_bytes: int = 1
) -> Iterator[Result]:
    """As ``stream_jobs``, on each device in turn, and with no more at once than its memory allows."""
    devices = jax.local_devices()

    def place(numbered: tuple[int, Job]) -> Result:
        with jax.default_device(devices[numbered[0] % len(devices)] if len(devices) > 1 else None):
            return work(numbered[1])

    return stream_jobs(place, enumerate(jobs), threads=backend.threads(job_bytes))
