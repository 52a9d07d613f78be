"""What can be shown of a GPU without one."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxsfs._runtime import backend

ROOT = Path(__file__).parents[2]
SCRIPT = """
import json, sys
import jaxsfs
from jaxsfs._runtime import backend

if sys.argv[1] == "gpu":
    backend.current = lambda: backend.Backend(True, 1 << 28)
spectra = jaxsfs.read_spectra("examples/growing.csv")[:3]
fits = [jaxsfs.loglik(spectra, theta=20, sampler="filter", **model)
        for model in ({"growth": 2}, {"history": jaxsfs.Bottleneck(0.2, 0.2, 0.5)})]
tables = [jaxsfs.abc.simulate(f"examples/{name}", 32, progress=False).statistics for name in ("admixture", "islands")]
print(json.dumps([[(fit.loglik, fit.se) for fit in fits], [table.tolist() for table in tables]]))
"""


class Reached(Exception):
    pass


def lowered_for_cuda(monkeypatch, module, name, job):
    """The text of a kernel, with the arguments that ``job`` first gives it."""
    function = getattr(module, name).__wrapped__

    def lower(*args, **keywords):
        leaves, tree = jax.tree.flatten((args, keywords))
        traced = [isinstance(leaf, np.ndarray | np.generic | jax.Array) for leaf in leaves]

        def call(arrays):
            arrays = iter(arrays)
            args, keywords = tree.unflatten(
                [next(arrays) if own else leaf for leaf, own in zip(leaves, traced, strict=True)]
            )
            return function(*args, **keywords)

        arrays = [leaf for leaf, own in zip(leaves, traced, strict=True) if own]
        raise Reached(jax.jit(call).trace(arrays).lower(lowering_platforms=("cuda",)).as_text())

    monkeypatch.setattr(module, name, lower)
    with pytest.raises(Reached) as reached:
        job()
    return str(reached.value)


@pytest.mark.parametrize("kernel", [pytest.param("growth_banks", marks=pytest.mark.thorough), "_unlinked"])
def test_the_main_kernels_loop_on_the_device_alone(kernel, monkeypatch):
    import jaxsfs
    from jaxsfs.likelihood import kernels
    from jaxsfs.simulation.snps import simulator

    monkeypatch.setattr(backend, "current", lambda: backend.Backend(True, 1 << 28))
    if kernel == "growth_banks":
        spectrum = jaxsfs.Spectra.from_counts([3, 1, 0, 2])
        text = lowered_for_cuda(
            monkeypatch, kernels, kernel, lambda: jaxsfs.loglik(spectrum, theta=3, sampler="filter")
        )
    else:
        monkeypatch.setattr("jaxsfs.abc.snp_records.SnpRecords._sums", lambda *_: None)
        project = ROOT / "examples/admixture"
        text = lowered_for_cuda(monkeypatch, simulator, kernel, lambda: jaxsfs.abc.simulate(project, 1, progress=False))
        assert "f64" not in text
    assert "stablehlo.while" in text
    assert not re.search(r"stablehlo\.(custom_call|send|recv|infeed|outfeed)", text)


@pytest.mark.thorough
def test_the_paths_of_an_accelerator_give_the_results_of_a_cpu():
    def results(kind):
        words, environment = [sys.executable, "-c", SCRIPT, kind], {**os.environ, "JAX_PLATFORMS": "cpu"}
        return json.loads(subprocess.run(words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True).stdout)

    (logliks, tables), (other_logliks, other_tables) = results("cpu"), results("gpu")
    for (one, se), (other, other_se) in zip(logliks, other_logliks, strict=True):
        assert abs(one - other) < 4 * np.hypot(se, other_se)
    for table, other in zip(tables, other_tables, strict=True):
        assert np.isclose(table, other, rtol=1e-3, atol=1e-4).all(axis=1).mean() > 0.8  # rounding can tip a draw
