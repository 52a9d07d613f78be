"""Fresh processes on a chosen number of cores, and the tables that report them."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent


class Finished(NamedTuple):
    output: object
    wall: float
    megabytes: float
    cpu: float


def run(*command, cores=None, cache=None, parse=True):
    """Run a command that prints JSON, if ``parse``. It compiles from nothing unless it is given a ``cache`` folder."""
    allowed = sorted(os.sched_getaffinity(0))
    with (
        tempfile.TemporaryDirectory() as empty,
        tempfile.TemporaryFile() as output,
        tempfile.NamedTemporaryFile() as usage,
    ):
        os.sched_setaffinity(0, allowed[:cores])  # which the child inherits
        process = subprocess.Popen(
            list(map(str, [sys.executable, "-I", HERE / "clock.py", usage.name, *command])),
            stdout=output,
            cwd=HERE.parent,
            env={**os.environ, "JAX_COMPILATION_CACHE_DIR": str(cache or empty)},
        )
        os.sched_setaffinity(0, allowed)
        if process.wait():
            raise SystemExit(f"failed: {' '.join(map(str, command))}")
        output.seek(0)
        return Finished(parse and json.load(output), *json.load(usage))


def command(*arguments, **options):
    """The whole ``jaxsfs`` command."""
    return run(sys.executable, "-m", "jaxsfs", *arguments, "--json", "--quiet", **options)


def calls(function, table, seeds, cores=None, **keywords):
    """Calls of a jaxsfs function in one process. The first includes compiling, and the rest are warm."""
    return run(sys.executable, "-m", "benchmarks.worker", function, table, json.dumps(keywords), seeds, cores=cores)


def warm(finished, clock):
    return float(np.median([call[clock] for call in finished.output[1:]]))


def reference(table):
    """Each locus's reference log-likelihood and its standard error."""
    (path,) = table.parent.glob(f"{table.stem}.*.csv")
    with path.open() as file:
        return np.array([[float(row["loglik"]), float(row.get("se", 0))] for row in csv.DictReader(file)]).T


def squared_error(logliks, table):
    """The mean over runs and loci, less the reference's own variance."""
    values, errors = (column[: np.shape(logliks)[1]] for column in reference(table))
    return float(np.mean((np.array(logliks) - values) ** 2 - errors**2))


def show(title, header, rows):
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(_cell(value) for value in row) + " |", flush=True)


def _cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
