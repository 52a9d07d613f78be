"""Jobs dealt among this machine's devices, in batches that suit their memory.

Each job runs by itself on one device. Lanes loop for as long as their data need, so sharding one array would make every
device wait for the slowest.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
import psutil

from jaxsfs._runtime.sizes import power_of_two
from jaxsfs._runtime.workers import core_count, stream_jobs

_BYTES_FOR_A_CPU_BATCH = 1 << 29  # leaves room for those of several threads, and for the results


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


@cache
def device_bytes() -> int:
    """The memory of the smallest device; on a CPU, an equal share of what this process may use."""
    devices = jax.local_devices()
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in devices]
    return min(limits) if all(limits) else min([psutil.virtual_memory().total, *_group_limits()]) // len(devices)


def widening() -> int:
    """How many of a CPU's batches, which are sized for its cache, make one of a device's: a power of two up to 64."""
    return 1 if on_cpu() else power_of_two(device_bytes() // _BYTES_FOR_A_CPU_BATCH, 64)


def stream_on_devices[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], *, job_bytes: int = 1
) -> Iterator[Result]:
    """As ``stream_jobs``, on each device in turn, and with no more at once than fill a quarter of its memory."""
    devices = jax.local_devices()
    fitting = len(devices) * max(device_bytes() // (4 * job_bytes), 1)
    wanted = core_count() if on_cpu() else 2 * len(devices)  # one job is prepared while another runs

    def place(numbered: tuple[int, Job]) -> Result:
        with jax.default_device(devices[numbered[0] % len(devices)] if len(devices) > 1 else None):
            return work(numbered[1])

    return stream_jobs(place, enumerate(jobs), threads=min(wanted, fitting))


def _group_limits() -> Iterator[int]:
    """Those that a container or a cluster's scheduler has set, at any level above this process."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2].lstrip("/"))
            for group in (own, *own.parents):
                for name in (f"{group}/memory.max", f"memory/{group}/memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):
                        yield int(Path("/sys/fs/cgroup", name).read_text())
