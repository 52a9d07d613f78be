"""One parameter estimated at each locus alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs._runtime.workers import with_progress
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.general import estimator_for
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.parameters import Model, require_known

_NODES, _FINE, _REACH = 11, 401, 4.0
_LOCI_AT_ONCE = 4_096
_NOISY_COPIES = 8
_ERROR_PER_LOCUS = 0.1


@dataclass(frozen=True, eq=False)
class LocusEstimates:
    """For each locus: the ``estimate``, its Monte Carlo ``se``, and the 95% interval from ``low`` to ``high``.

    Estimates lie within the ``searched`` range. An interval that reaches its edge ends at the parameter's own limit.
    """

    name: str
    estimate: NDArray[np.float64]
    se: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    searched: tuple[float, float]


def estimate_loci(
    spectra: Spectra,
    model: Model,
    name: str = "theta",
    *,
    particles: int | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> LocusEstimates:
    """Maximise each locus's likelihood over one parameter, with the others at the model's values.

    θ is that of a locus of mean length, so that loci of different lengths can be compared.
    """
    require_known(model.form, [name])
    if not isinstance(spectra, Spectra):
        raise InputError("estimates for each locus need loci, not one spectrum of unlinked sites")
    kind, values = model.form.parameters[name].kind, model.values
    later = [values[other.name] for other in model.form.parameters.values() if other.after == name]
    allowed = values.get(model.form.parameters[name].after or "", kind.bounds[0]), min([kind.bounds[1], *later])
    ends = np.clip(kind.forward(values[name]) + np.array([-_REACH, _REACH]), *kind.forward(np.array(allowed)))
    nodes, fine = (np.linspace(ends[0], ends[1], count) for count in (_NODES, _FINE))
    error = None if particles else _ERROR_PER_LOCUS * len(spectra) ** 0.5
    estimator = estimator_for(spectra, model, Precision(None, particles, error, seed, False), 0)
    points = [model.replace(**{name: np.clip(kind.backward(node), *allowed)}) for node in nodes]
    results = list(map(estimator.at, with_progress(points, _NODES, "estimating" if progress else None)))
    logliks = np.array([result.locus_loglik for result in results])
    errors = np.sqrt([result.locus_variance for result in results])

    basis, grid = CubicSpline(nodes, np.eye(_NODES))(fine), np.clip(kind.backward(fine), *allowed)
    table = np.empty((4, logliks.shape[1]))
    for start in range(0, table.shape[1], _LOCI_AT_ONCE):
        part = slice(start, start + _LOCI_AT_ONCE)
        curves = basis @ logliks[:, part]
        inside = curves >= curves.max(axis=0) - DROP
        noise = estimator.rng.normal(size=(_NOISY_COPIES, *errors[:, part].shape)) * errors[:, part]
        moved = np.array([grid[(curves + basis @ shift).argmax(axis=0)] for shift in noise])
        table[0, part] = best = grid[curves.argmax(axis=0)]
        table[1, part] = np.sqrt(np.mean((moved - best) ** 2, axis=0))
        table[2, part] = np.where(inside[0], kind.natural[0], grid[inside.argmax(axis=0)])
        table[3, part] = np.where(inside[-1], kind.natural[1], grid[::-1][inside[::-1].argmax(axis=0)])
    estimate, se, low, high = table[:, estimator.inverse]
    return LocusEstimates(name, estimate, se, low, high, (float(grid[0]), float(grid[-1])))
