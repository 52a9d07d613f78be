"""Particles for a batch of loci, and their log-likelihood at any parameters."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime import backend
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs._runtime.seeds import key_of
from jaxsfs.core.arguments import Given, merged, words_of
from jaxsfs.core.float64 import in_float64
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.estimator import require_likelihood
from jaxsfs.likelihood.shapes import Layout, Shape, require_filterable, run_size
from jaxsfs.models.edges import LIFT, expected_edges
from jaxsfs.models.parameters import Form, Model
from jaxsfs.smc.classes import Locus
from jaxsfs.smc.density import Row
from jaxsfs.smc.genealogies import Driving, sample_genealogies
from jaxsfs.smc.particles import PRIOR, RUNS
from jaxsfs.smc.variability import Prior, log_chances, sample_prior
from jaxsfs.smc.weights import set_sums

MOST_PARTICLES = 32_768
_STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Loci:
    """Spectra as a pytree whose arrays all have a first axis of loci, so that it can be sliced or sharded.

    ``index`` addresses each locus's random draws, so its particles do not depend on the loci beside it.
    """

    arrays: Locus = field(repr=False)
    index: Array = field(repr=False)
    columns: int = field(metadata=_STATIC)
    variable_only: bool = field(metadata=_STATIC)
    omits: bool = field(metadata=_STATIC)

    def __len__(self) -> int:
        return len(self.index)

    def take(self, loci: Array | slice) -> "Loci":
        """Some of the loci, such as a minibatch. The indices may be traced."""
        return jax.tree.map(lambda column: column[loci], self)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Genealogies:
    """Weighted particles as a pytree whose arrays all have a first axis of loci. ``loglik`` reads them."""

    rows: Row = field(repr=False)
    log_weights: Array = field(repr=False)
    priors: Prior | None = field(repr=False)
    form: Form = field(metadata=_STATIC)
    defaults: tuple[tuple[str, float], ...] = field(metadata=_STATIC)


class Estimate(NamedTuple):
    """Each of shape (loci,). The loci's errors are independent.

    Attributes
    ----------
    loglik, se
        The log-likelihood in nats, and its Monte Carlo standard error.
    ess
        The effective sample size, (Σw)² / Σw². Below about 10 the estimate is too low and ``se`` too small.
    """

    loglik: Array
    se: Array
    ess: Array


def pack(spectra: Spectra) -> Loci:
    """Pad the loci to one shape. This is the one step that needs the host."""
    if not isinstance(spectra, Spectra):
        raise InputError("only loci have genealogies; an unlinked spectrum needs expected_spectrum alone")
    require_likelihood(spectra)
    shape, everything = Shape.holding(spectra.n, np.count_nonzero(spectra.counts, axis=1)), np.arange(len(spectra))
    require_filterable(spectra, Layout([shape], 0 * everything, 0 * everything))
    arrays, index = jax.device_put((Locus.of(spectra, spectra.theta_scales, everything, shape.width), everything))
    return Loci(arrays, index, shape.columns, not spectra.invariant_kept, bool(spectra.omitted))


def sample(
    key: Array, loci: Loci, model: Model, values: Given = None, *, particles: int = 1_024, batch_size: int | None = None
) -> Genealogies:
    """Draw each locus's genealogies with the particle filter.

    Parameters
    ----------
    model, values
        The driving values. The particles serve other values too, with an error that grows with the distance. No
        gradient flows to these.
    particles
        The tree shapes that the filter carries for each locus, rounded up to a multiple of 128. At least a quarter of
        them get mutations and times.
    batch_size
        How many loci to draw side by side, which bounds the memory. The default suits the device.
    """
    words, given = words_of(key), merged(model.form, model.values, values)
    size = run_size(require_count("particles", particles, 1, MOST_PARTICLES))
    if batch_size is None:
        batch_size = backend.lanes(Shape(loci.arrays.counts.shape[1], loci.columns, size).bytes(timed=True), len(loci))
    batch_size = require_count("batch_size", batch_size, 1, 2**31)
    rows, log_weights, priors = _sample(words, loci, given, model.form, size, batch_size)
    return Genealogies(rows, log_weights, priors, model.form, tuple(model.values.items()))


def loglik(genealogies: Genealogies, values: Given = None) -> Estimate:
    """Each locus's log-likelihood: a smooth function of ``values``, which default to those of the sampler's model."""
    return _loglik(genealogies, merged(genealogies.form, dict(genealogies.defaults), values))


@partial(jax.jit, static_argnames=("form", "particles", "batch_size"))
def _sample(
    words: Array, loci: Loci, values: dict[str, Array], form: Form, particles: int, batch_size: int
) -> tuple[Row, Array, Prior | None]:
    def one(words: Array, values: dict[str, Array], own: Loci) -> tuple[Row, Array, Prior | None]:
        locus, own_key = own.arrays, subkey(key_of(words), own.index)
        driving = Driving.of(form, values, len(locus.counts), locus.counts.sum(), jnp)
        edges = expected_edges(locus.n, jnp.exp(driving.log_laws[-1:]), LIFT, jnp)
        row, log_weights, _ = sample_genealogies(own_key, locus, edges, driving, own.columns, particles)
        if not own.variable_only:
            return row, log_weights, None
        betas = form.betas(values, jnp) if own.omits else None
        return row, log_weights, sample_prior(subkey(own_key, PRIOR), locus, betas, particles)

    def each(words: Array, values: dict[str, Array], loci: Loci) -> tuple[Row, Array, Prior | None]:
        return lax.map(partial(one, words, values), loci, batch_size=batch_size if batch_size > 1 else None)

    return in_float64(each, words, values, loci)


@jax.jit
def _loglik(genealogies: Genealogies, values: dict[str, Array]) -> Estimate:
    with backend.unrounded():
        sums = set_sums(genealogies.form, values, genealogies.rows, genealogies.log_weights)
        (logs, variance), whole = sums.estimate(RUNS, jnp), sums.runs.sum(axis=1)
        if genealogies.priors is not None:
            chances = backend.map_rows(partial(log_chances, genealogies.form, values), genealogies.priors)[..., 0]
            logs, variance = logs - chances[:, 0], variance + jnp.var(chances[:, 1:], axis=1, ddof=1) / RUNS
    return Estimate(logs, *lax.stop_gradient((jnp.sqrt(variance), whole**2 / sums.weight_squares)))
