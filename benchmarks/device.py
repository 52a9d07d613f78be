"""Time both halves on the devices that JAX sees and on the CPU, and check that they agree. Needs no data and no peer.

python -m benchmarks.device
"""

import json
import os
import subprocess
import sys
import time
from functools import cache

import numpy as np

import jaxsfs
from benchmarks.measure import HERE, show
from jaxsfs import abc


@cache
def loci(count):
    return jaxsfs.simulate(n=15, loci=count, theta=20, growth=2, seed=1)


def loglik(count, **options):
    result = jaxsfs.loglik(loci(count), theta=20, **options)
    return [result.loglik], [result.se]


def fit(count, **options):
    result = jaxsfs.fit(loci(count), **options)
    names = ("theta", "growth", "beta")
    return [result.estimates[name] for name in names], [result.estimate_se[name] for name in names]


def scan(count):
    grid = {"theta": np.linspace(15, 25, 25), "growth": np.linspace(1, 3, 20), "beta": np.linspace(-0.5, 0.5, 20)}
    result = jaxsfs.scan(loci(count), **grid)
    return [result.loglik.max()], [result.best_se]


def table(project, records):
    columns = abc.simulate(HERE.parent / "examples" / project, records, progress=False).statistics.astype(float)
    return columns.mean(0).tolist(), (columns.std(0) / records**0.5).tolist()


# Each gives some numbers with their standard errors.
JOBS = {
    "Likelihood of 2,000 loci": lambda: loglik(2000, growth=2),
    "The same under a bottleneck": lambda: loglik(2000, history=jaxsfs.Bottleneck(0.2, 0.2, 0.5)),
    "Fit of 500 loci": lambda: fit(500),
    "The same at equal rates": lambda: fit(500, theta_shape=np.inf),
    "Scan of 10,000 points, 100 loci": lambda: scan(100),
    "8,192 records of `examples/admixture`": lambda: table("admixture", 8192),
    "8,192 records of `examples/islands`": lambda: table("islands", 8192),
}


def measure():
    import jax

    found = {}
    for name, job in JOBS.items():
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            numbers = job()
            seconds.append(time.perf_counter() - start)
        found[name] = [seconds, *numbers]
    devices = jax.local_devices()
    peak = max((device.memory_stats() or {}).get("peak_bytes_in_use", 0) for device in devices)
    where = f"JAX {jax.__version__} on {len(devices)} × {devices[0].device_kind}"
    return {
        "where": where + f", peak {peak / 1e9:.1f} GB" * bool(peak),
        "cpu": jax.default_backend() == "cpu",
        "jobs": found,
    }


def in_a_process(**environment):
    words = [sys.executable, "-m", "benchmarks.device", "--json"]
    environment = {**os.environ, "JAX_ENABLE_COMPILATION_CACHE": "false", **environment}
    return json.loads(
        subprocess.run(words, stdout=subprocess.PIPE, cwd=HERE.parent, env=environment, check=True).stdout
    )


def device(args=None):
    own = in_a_process()
    rows, header = [[name, *seconds] for name, (seconds, _, _) in own["jobs"].items()], ["Job", "Cold, s", "Warm, s"]
    if not own["cpu"]:
        header += ["Warm on the CPU, s", "Speed-up", "Largest difference, in SE"]
        for row, (seconds, values, errors) in zip(
            rows, in_a_process(JAX_PLATFORMS="cpu")["jobs"].values(), strict=True
        ):
            _, own_values, own_errors = own["jobs"][row[0]]
            gaps = np.abs(np.subtract(values, own_values)) / (np.hypot(errors, own_errors) + 1e-9)
            row += [seconds[1], seconds[1] / row[2], gaps.max()]
    show(own["where"], header, rows)


if __name__ == "__main__":
    print(json.dumps(measure())) if "--json" in sys.argv else device()
