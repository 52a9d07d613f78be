"""A Dask cluster of one-core workers, and the browser interface beside the command."""

import http.cookiejar
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode, urlsplit

import numpy as np

import jaxsfs
from benchmarks.measure import HERE, command, show
from jaxsfs import abc
from jaxsfs._runtime.cluster import current_cluster
from jaxsfs.abc.tables.manifest import chunk_size
from jaxsfs.abc.tables.store import Chunk, Store

EXAMPLE = HERE.parent / "examples" / "admixture"


@contextmanager
def pinned_workers(count):
    """A scheduler in this process, and workers that each have one core."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
        ExitStack() as stack,
    ):
        for core in sorted(os.sched_getaffinity(0))[:count]:
            words = [
                "taskset",
                "-c",
                str(core),
                sys.executable,
                "-m",
                "distributed.cli.dask_worker",
                cluster.scheduler_address,
            ]
            words += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
            stack.callback(stack.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL)).terminate)
        client.wait_for_workers(count)
        with jaxsfs.cluster(client):
            yield


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def cluster_scaling(args):
    """Warm times. The scheduler and the client share the cores with the workers."""
    project = abc.load_project(args.data / "diyabc" / "paper-indseq-choice")
    spectra, size = jaxsfs.read_spectra(args.data / "likelihood" / "n15-theta20.csv"), chunk_size(project)
    grid = {"theta": np.linspace(12, 30, 10), "growth": np.linspace(0, 2, 6), "sampler": "filter", "particles": 4096}
    jobs = {
        f"A table of {12 * size:,} records": lambda full: abc.simulate(
            project, 12 * size if full else 1, progress=False
        ),
        "A scan of 60 points on 100 loci": lambda full: jaxsfs.scan(
            spectra, **grid | ({} if full else {"growth": [0, 0.1]})
        ),
    }
    times = {name: [] for name in jobs}
    for count in (1, 2):
        with pinned_workers(count):
            for name, job in jobs.items():
                current_cluster().client.run(job, False)  # so that every worker has compiled
                times[name].append(seconds(job, True))
            overhead = _overhead(project, size, args.work) if count == 2 else {}
    show(
        "Seconds on Dask workers of one core",
        ["Job", "One worker", "Two", "Gain"],
        [[n, a, b, a / b] for n, (a, b) in times.items()],
    )
    task = times[next(iter(jobs))][0] / 12
    rows = [["A chunk on a worker", task * 1e3], *([name, cost * 1e3] for name, cost in overhead.items())]
    show("Milliseconds for a task", ["Part", "ms"], rows)
    print(f"\nBy these the client and the scheduler keep about {task / sum(overhead.values()):,.0f} workers busy.")


def _overhead(project, size, work, tasks=1000):
    """What does not go on the workers: a task that only returns a chunk, and storing that."""
    table = abc.simulate(project, 1, progress=False)
    shapes = (size,), (size, len(table.parameter_names)), (size, len(table.statistic_names))

    def blank(_):
        return Chunk(*(np.ones(shape, kind) for shape, kind in zip(shapes, (np.int32, float, np.float32), strict=True)))

    start = time.process_time()
    for _ in current_cluster().stream(blank, range(tasks)):
        pass
    sending = (time.process_time() - start) / tasks
    with Store.staged(work / f"stored-{time.time_ns()}", table.manifest) as store:
        writing = seconds(lambda: [store.write(i * size, blank(i)) for i in range(200)]) / 200
    return {"CPU of the client and the scheduler": sending, "Writing its chunk": writing}


def browser_interface(args):
    """Pages are asked for all through one job. Another is only watched, as a page does it."""
    shutil.copytree(EXAMPLE, (folder := args.work / "working") / "p")
    environment, records = {**os.environ, "JAX_COMPILATION_CACHE_DIR": str(cache := args.work / "compiled")}, 12_000
    words = [sys.executable, "-m", "jaxsfs", "gui", folder, "--no-browser", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, env=environment) as server, ExitStack() as stack:
        stack.callback(server.terminate)
        url = json.loads(server.stdout.readline())["url"]
        base, cookies = f"http://{urlsplit(url).netloc}", urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
        opener.open(url).close()

        def ask(path, **form):
            request = urllib.request.Request(
                f"{base}{path}?project=p", urlencode(form).encode() or None, {"Origin": base}
            )
            with opener.open(request) as response:
                return response.read().decode()

        def from_page(meanwhile):
            shutil.rmtree(folder / "runs", ignore_errors=True)
            ask("/page/simulate/simulate/start", records=records)
            while 'data-state="running"' in (status := ask("/page/simulate/simulate")):
                meanwhile()
            assert 'data-state="done"' in status, status

        def from_command():
            shutil.rmtree(args.work / "run", ignore_errors=True)
            return command(
                "abc", "simulate", EXAMPLE, "--records", records, "--out", args.work / "run", cache=cache
            ).wall

        waits = {
            path: []
            for path in (
                "/",
                *(f"/page/{name}" for name in ("data", "scenarios", "simulate", "analyse", "pseudo", "loci")),
            )
        }

        def browse():
            for path, own in waits.items():
                own.append(seconds(ask, path) * 1e3)
                time.sleep(0.1)

        from_page(browse)
        rows = [[path, len(own), np.median(own), max(own)] for path, own in waits.items()]
        show("Pages while a simulation runs", ["Page", "Requests", "Median, ms", "Slowest, ms"], rows)
        pairs = np.array([(from_command(), seconds(from_page, lambda: time.sleep(0.4))) for _ in range(2)])
    medians = np.median(pairs, 0)
    show(
        f"{records:,} records, mean of two",
        ["Command, s", "Page, s", "Ratio"],
        [[*medians, medians[1] / medians[0]]],
    )
