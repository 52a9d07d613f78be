"""From particles' weights to log-likelihoods and their Monte Carlo errors."""

from types import ModuleType
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxsfs._runtime.backend import map_rows
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.smc.density import Row, log_density
from jaxsfs.smc.particles import RUNS

_LEAST_LOG = -1e30  # keeps a bank with no live particle finite


class Sums(NamedTuple):
    """Sums of weights over one bank or several, as multiples of exp(``log_scale``). Leading axes are free.

    Attributes
    ----------
    runs
        [..., run]: each run's estimates of the likelihood.
    run_squares
        The sum of their squares.
    weight_squares
        The sum of the particles' squared weights.
    """

    log_scale: Array
    runs: Array
    run_squares: Array
    weight_squares: Array

    @classmethod
    def of(cls, log_weights: Array) -> "Sums":
        """From [..., particle], with the runs end to end."""
        top = lax.stop_gradient(jnp.maximum(log_weights.max(axis=-1), _LEAST_LOG))
        weights = jnp.exp((log_weights - top[..., None]).astype(np.float32)).astype(top.dtype)
        runs = weights.reshape(*top.shape, RUNS, -1).sum(axis=-1)
        return cls(top, runs, (runs**2).sum(axis=-1), (weights**2).sum(axis=-1))

    def rescaled(self, log_scale: Array, xp: ModuleType = np) -> tuple[Array, Array, Array]:
        """The sums as multiples of another scale."""
        factor = xp.exp(self.log_scale - log_scale)
        return factor[..., None] * self.runs, factor**2 * self.run_squares, factor**2 * self.weight_squares

    def plus(self, other: "Sums") -> "Sums":
        """On the host."""
        top = np.maximum(self.log_scale, other.log_scale)
        return Sums(top, *map(np.add, self.rescaled(top), other.rescaled(top)))

    def by_locus(self, loci: Array, count: int) -> "Sums":
        """Banks along the first axis added up, given each one's locus. Those past ``count`` are dropped."""
        top = jnp.maximum(jax.ops.segment_max(self.log_scale, loci, count), _LEAST_LOG)
        return Sums(top, *(jax.ops.segment_sum(field, loci, count) for field in self.rescaled(top[loci], jnp)))

    def estimate(self, runs: Array, xp: ModuleType = np) -> tuple[Array, Array]:
        """The log-likelihood and its variance, if these are the sums of so many ``runs``."""
        whole = self.runs.sum(axis=-1)
        relative = xp.maximum(runs * self.run_squares / whole**2 - 1, 0) / (runs - 1)
        return corrected(self.log_scale + xp.log(whole / runs), relative, runs)


def bank_sums(form: Form, values: Values, rows: Row, log_weights: Array) -> Sums:
    """[bank]: at any ``values``. A gradient keeps only the banks in memory, and not each step's results."""

    @jax.checkpoint
    def one(row: Row, log_weights: Array) -> Sums:
        return Sums.of(log_weights + log_density(form, values, row))

    return map_rows(one, rows, log_weights)


def corrected(log_mean: Array, relative: Array, runs: Array) -> tuple[Array, Array]:
    """A log-likelihood and its variance, from the mean of so many ``runs`` and its ``relative`` variance.

    The log of an unbiased estimate is low by half its variance, which would add up over loci. The variance is
    Student's, so that two standard errors cover about 95% with few runs too.
    """
    return log_mean + relative / 2, relative * (runs - 1) / (runs - 3)
