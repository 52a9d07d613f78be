"""Pure functions of arrays, for use under your own ``jit``, ``vmap``, ``grad``, ``hessian`` and ``shard_map``.

A random function takes its key first. A ``Model`` says which parameters there are and gives their values, and a mapping
of ``values``, which may be traced, overrides some of them. Results follow the caller's float mode.
"""

from jaxsfs.core.likelihood import Estimate, Genealogies, Loci, loglik, pack, sample
from jaxsfs.core.records import Records, Simulator, simulate_records
from jaxsfs.core.spectra import expected_spectrum, simulate_spectra

__all__ = [
    "Estimate",
    "Genealogies",
    "Loci",
    "Records",
    "Simulator",
    "expected_spectrum",
    "loglik",
    "pack",
    "sample",
    "simulate_records",
    "simulate_spectra",
]
