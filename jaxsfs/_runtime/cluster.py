"""Jobs on the workers of a Dask cluster. Dask runs again whatever a lost worker held."""

import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib.metadata import version
from itertools import chain, islice
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.workers import allotted_cores, in_order

_TASKS_AHEAD = 4  # for each thread of the workers
_SENT_WITH_EACH_TASK = 1 << 16  # bytes; more than that goes to each worker once
_CONNECT_SECONDS, _RECOUNT_SECONDS = 15, 2
_PACKAGES = ("jax", "numpy")

_current: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)
_loading = threading.Lock()


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, simulations and particles are computed by the workers of a Dask cluster.

    ``scheduler`` is an address such as ``tcp://node1:8786``, a cluster or a client. None changes nothing.
    Results are those of one machine.
    """
    with ExitStack() as stack:
        if scheduler is not None:
            stack.callback(_current.reset, _current.set(Cluster(_connect(scheduler, stack))))
        yield


def current_cluster() -> "Cluster | None":
    return _current.get()


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self._threads, self._counted = client, 0, -float("inf")

    def threads(self) -> int:
        """Of all workers, which may come and go."""
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:
            self._threads, self._counted = sum(self.client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def stream[Job, Result](
        self, work: Callable[[Job], Result], jobs: Iterable[Job], together: int = 1
    ) -> Iterator[Result]:
        """As ``stream_jobs``, with so many jobs ``together`` in a task."""
        import cloudpickle
        from distributed import KilledWorker

        sent, name = cloudpickle.dumps((_versions(), cloudpickle.dumps(work))), secrets.token_hex(8)
        # As a task's result, and not scattered, it survives the worker that holds it.
        parcel = sent if len(sent) < _SENT_WITH_EACH_TASK else self.client.submit(bytes, sent, pure=False)
        jobs = iter(jobs)
        groups = enumerate(iter(lambda: list(islice(jobs, together)), []))

        def submit(group: tuple[int, list[Job]]) -> Any:
            return self.client.submit(_run, parcel, group[1], key=f"jaxsfs-{name}-{group[0]}", priority=-group[0])

        try:
            yield from chain.from_iterable(in_order(submit, groups, lambda: _TASKS_AHEAD * self.threads()))
        except KilledWorker as error:
            raise InputError("one task has killed several workers in turn; give them more memory") from error
        except ModuleNotFoundError as error:
            raise InputError(
                f"a worker lacks {error.name}; start the workers in an environment like this one"
            ) from error
        except _lost_connection() as error:
            raise InputError("the connection to the scheduler was lost; the same command resumes a table") from error


def _lost_connection() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError

    return CancelledError, ClosedClientError, CommClosedError


def _connect(scheduler: Any, stack: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('a scheduler needs Dask: in the folder of jaxsfs, run pip install ".[cluster]"') from error
    if isinstance(scheduler, Client):
        return scheduler
    try:
        client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    if not client.nthreads():
        print("The scheduler has no workers yet; waiting for them.", file=sys.stderr)
    return client


def _versions() -> dict[str, str]:
    return {"jaxsfs": sys.modules["jaxsfs"].__version__} | {name: version(name) for name in _PACKAGES}


@lru_cache(maxsize=8)
def _load(parcel: bytes) -> Callable:
    """Once for each worker, so that what the work has compiled serves its later tasks."""
    import cloudpickle

    versions, work = cloudpickle.loads(parcel)
    if versions != _versions():
        raise InputError(f"a worker has {_versions()}, but this machine has {versions}; install the same on both")
    return cloudpickle.loads(work)


def _run(parcel: bytes, jobs: list) -> list:
    with _loading:
        work = _load(parcel)
    # The worker runs a task in each of its threads, and a worker inside the client's process must not pass jobs on.
    cores, own = allotted_cores.set(1), _current.set(None)
    try:
        return list(map(work, jobs))
    finally:
        allotted_cores.reset(cores)
        _current.reset(own)
