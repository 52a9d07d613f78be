"""A log-likelihood that users can ``jit``, ``vmap`` and ``grad``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsfs._runtime.backend import unrounded
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.fitting.fitted import Fit
from jaxsfs.inference.fitting.pooled import PooledObjective
from jaxsfs.likelihood.general import GeneralEstimator
from jaxsfs.likelihood.pool import Pool
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.parameters import Form, Model, require_known
from jaxsfs.smc.density import Row
from jaxsfs.smc.particles import RUNS
from jaxsfs.smc.variability import Prior, log_chances
from jaxsfs.smc.weights import set_sums


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Surface:
    """Call it with parameters by name, or in a mapping. Those left out keep their first driving ``values``.

    Its particles are fixed, so it is a deterministic function, with a gradient. It is a pytree: pass it to a compiled
    function as an argument, or its arrays become constants and compile slowly.
    """

    form: Form = field(metadata={"static": True})
    values: dict[str, Any]
    sets: list[tuple[Row, Array, Array]] = field(repr=False)
    priors: list[tuple[Prior, Array]] = field(repr=False)
    weights: Array = field(repr=False)

    def __call__(self, values: Mapping[str, ArrayLike] | None = None, /, **more: ArrayLike) -> Array:
        """The total log-likelihood."""
        return self._estimate({**(values or {}), **more})[0]

    def error(self, values: Mapping[str, ArrayLike] | None = None, /, **more: ArrayLike) -> Array:
        """Its Monte Carlo standard error, which grows away from the driving values. Nearby points share most of it."""
        return self._estimate({**(values or {}), **more})[1]

    def _estimate(self, given: Mapping[str, ArrayLike]) -> tuple[Array, Array]:
        require_known(self.form, given)
        return _estimate(self, {name: jnp.asarray(value, float) for name, value in {**self.values, **given}.items()})


def surface(
    spectra: Spectra,
    around: Fit | Model | Sequence[Model],
    *,
    particles: int | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Surface:
    """Draw particles once, for a log-likelihood to hand to any optimiser or sampler.

    Parameters
    ----------
    around
        A fit of these loci, whose whole 95% region is then covered; or the models at which to draw.
    particles
        For each locus at each driving value.
    """
    if not isinstance(spectra, Spectra):
        raise InputError("a surface needs loci; the likelihood of an unlinked spectrum is cheap through loglik")
    precision = Precision("filter", particles, None, seed, progress)
    if isinstance(around, Fit):
        pool, first = settled_pool(around, spectra, precision).pool, around.model
    else:
        models = [around] if isinstance(around, Model) else list(around)
        pool, first = Pool(GeneralEstimator(spectra, precision, 1, models[0])), models[0]
        for model in models:
            pool.add(model)
    alike: dict[tuple, list] = {}
    for block in pool.blocks:
        rows, log_own, log_mix = jax.tree.map(
            itemgetter(slice(len(block.loci))), jax.device_get((block.rows, block.log_own, block.log_mix))
        )
        real = rows, log_own - log_mix + block.log_scale[:, None], block.loci
        alike.setdefault((real[0].trees.clock.shape[1:], real[0].sites.shape[1]), []).append(real)
    sets = [jax.tree.map(lambda *arrays: _single(np.concatenate(arrays)), *parts) for parts in alike.values()]
    variable = pool.variability
    priors = (
        [] if variable is None else list(zip(variable.priors, map(_single, variable.masses(pool.weights)), strict=True))
    )
    return Surface(first.form, first.values, sets, priors, _single(pool.weights))


def settled_pool(fit: Fit, spectra: Spectra | None = None, precision: Precision | None = None) -> PooledObjective:
    """Particles that cover the fit's intervals: its own, if it has them and no others are asked for."""
    origin = fit.origin
    if isinstance(fit.objective, PooledObjective) and spectra is None:
        return fit.objective
    loci, precision = spectra or origin.data, precision or replace(origin.precision, sampler="filter")
    objective = PooledObjective.of(loci, origin.space, fit.objective.peak, precision)  # type: ignore[arg-type]
    objective.settle()
    return objective


def _single(array: np.ndarray) -> Array:
    return jnp.asarray(array, {"f": np.float32}.get(array.dtype.kind, np.int32 if array.itemsize > 4 else array.dtype))


@jax.jit
def _estimate(surface: Surface, values: dict[str, Array]) -> tuple[Array, Array]:
    with unrounded():
        parts = [(set_sums(surface.form, values, rows, log_weights), loci) for rows, log_weights, loci in surface.sets]
        sums, loci = jax.tree.map(lambda *fields: jnp.concatenate(fields), *parts)
        sums, weights = sums.by_locus(loci, len(surface.weights)), surface.weights.astype(float)
        whole = sums.runs.sum(axis=1)
        variances = jnp.maximum(jnp.var(sums.runs, axis=1, ddof=1) * RUNS, sums.weight_squares / 2) / whole**2
        shared = sum((log_chances(surface.form, values, p) @ mass for p, mass in surface.priors), jnp.zeros(1 + RUNS))
        variance = weights**2 @ variances + jnp.var(shared[1:], ddof=1) / RUNS
        return weights @ (sums.log_scale + jnp.log(whole)) - shared[0], jnp.sqrt(variance)
