"""All that differs between a CPU and an accelerator. Nothing else asks which one is in use.

A CPU core is quickest with one small job that stays in its cache. An accelerator waits for each kernel's launch, so it
needs many jobs side by side in few launches.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import psutil
from jax import lax

from jaxsfs._runtime.sizes import power_of_two
from jaxsfs._runtime.workers import core_count

_BYTES_FOR_A_CPU_BATCH = 1 << 29  # leaves room for those of several threads, and for the results
_BATCHES_IN_MEMORY = 3  # two at work, and their results


class Backend(NamedTuple):
    """``bytes`` is the memory of the smallest device; on a CPU, an equal share of what this process may use."""

    accelerated: bool
    bytes: int


@cache
def current() -> Backend:
    """Asking starts JAX's backend, which an import must not."""
    devices = jax.local_devices()
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in devices]
    memory = min(limits) if all(limits) else min([psutil.virtual_memory().total, *_group_limits()]) // len(devices)
    return Backend(jax.default_backend() != "cpu", memory)


def compiler_options(for_cpu: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
    return for_cpu() if jax.default_backend() == "cpu" else None


def unrounded() -> AbstractContextManager:
    """Matrix products in the precision of their inputs, since here they also count and add up.

    A GPU would round them to 11 bits. A CPU never does, and asking it not to stops it from vectorising their sums.
    """
    return jax.default_matmul_precision("default" if jax.default_backend() == "cpu" else "highest")


def widening() -> int:
    """How many of a CPU's batches make one of this device's: a power of two up to 64."""
    return power_of_two(current().bytes // _BYTES_FOR_A_CPU_BATCH, 64) if current().accelerated else 1


def speed_up() -> float:
    """A cautious guess at how much sooner this device samples than the CPU's cores, for choosing between methods."""
    return max(widening() / 4, 1)


def lanes(job_bytes: int, wanted: int) -> int:
    """How many jobs of this working memory to run side by side: a power of two, at most ``wanted``."""
    if not current().accelerated:
        return 1
    return power_of_two(current().bytes // (_BATCHES_IN_MEMORY * job_bytes), wanted)


def at_once(in_cache: int, everything: int) -> int:
    """How many parts of one job to take together, given how many a core keeps ``in_cache``."""
    return everything if current().accelerated else in_cache


def threads(job_bytes: int = 1) -> int:
    """The jobs to have under way, which fill at most a quarter of a CPU's memory, or two of a card's batches."""
    devices = jax.local_device_count()
    wanted = 2 * devices if current().accelerated else core_count()  # one job is prepared while another runs
    room = 2 * current().bytes // _BATCHES_IN_MEMORY if current().accelerated else current().bytes // 4
    return min(wanted, devices * max(room // job_bytes, 1))


def map_rows(function: Callable[..., Any], *rows: Any) -> Any:
    """``function`` over the first axis of its arguments: in turn on a CPU, and side by side on an accelerator."""
    return jax.vmap(function)(*rows) if current().accelerated else lax.map(lambda row: function(*row), rows)


def _group_limits() -> Iterator[int]:
    """Those that a container or a cluster's scheduler has set, at any level above this process."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            own = Path(line.split(":", 2)[2].lstrip("/"))
            for group in (own, *own.parents):
                for name in (f"{group}/memory.max", f"memory/{group}/memory.limit_in_bytes"):
                    with suppress(OSError, ValueError):
                        yield int(Path("/sys/fs/cgroup", name).read_text())
