"""Independent exponential epochs that stand in for a history while the filter places mutations.

They only steer: a bank's weights are free of them. Each offers a tree ``copies`` sets of rates.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.likelihood.classes import Classes, expected_mutations, sharing_steps, tree_mode
from jaxsfs.likelihood.epochs import Mode
from jaxsfs.likelihood.filter.placement import log_laplace
from jaxsfs.likelihood.sums import pick_rows, running_total, total
from jaxsfs.likelihood.timing.ladder import Ladder
from jaxsfs.likelihood.timing.outlook import epoch_means

_POWERS = np.array([1, 0.7, 0.4, 0, 1.5], np.float32)[:, None]
_SURVIVORS = np.array([2, 3, 5])[:, None]
_PASSES = 4
# The other starts stay put, since copies that all settle on one way would miss the rest.
_SETTLING = np.isin(np.arange(len(_POWERS) + len(_SURVIVORS)), [0, 1, 2, 3])[:, None]


class Tangent(NamedTuple):
    """For growth: the rates that match it at each tree's most likely times."""

    mu: Array
    growth: Array

    @property
    def copies(self) -> int:
        return 1

    def for_run(self, index: Array) -> "Tangent":
        return self

    def typical(self, classes: Classes, n: Array) -> Mode:
        return tree_mode(classes.timing, classes.sites, n, *self)

    def offers(self, edges: Array, sites: Array, n: Array) -> tuple[Mode, Array]:
        """Each tree's modes, end to end, and about the log-likelihood that each gives it."""
        modes = jax.vmap(lambda edges: tree_mode(edges, sites, n, *self))(edges)
        return modes, jax.vmap(log_laplace, (0, None, 0))(edges, sites, modes)

    def log_share(self, edges: Array, n: Array, chosen: Array, mutations: Array) -> Array | float:
        """The log of the chosen copy's share in these placements, which the other copies could have made too."""
        return 0.0


class Mixture(NamedTuple):
    """For any history: several sets of ``rates``, each of which matches it at one way of placing the mutations.

    A bottleneck needs that, as the times depend sharply on how many lineages survive it. The rates include
    ``mutating``, a typical tree's rate of mutation. ``mu`` has a value for each run, or one for all.
    """

    rates: Array
    log_priors: Array
    mutating: Array
    mu: Array

    @classmethod
    def matching(cls, ladder: Ladder, classes: Classes, n: Array, mu: Array) -> "Mixture":
        epochs = jnp.arange(len(classes.of_size), dtype=np.float32)
        present, mutating = (epochs >= 2) & (epochs <= n), jnp.exp(jnp.log(mu).mean()) * classes.exposure
        steady = jnp.where(present, 1 / jnp.maximum(epochs * (epochs - 1), 1), 0)

        def settle(step: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            means, mutations, _ = state
            starts = _starts(means[0], steady, classes.exposure)
            shares = jax.vmap(expected_mutations, (None, None, 0))(
                classes.timing, classes.sites, jnp.where((step > 1) & _SETTLING, means, starts)
            )
            mutations = jnp.diff(jnp.round(running_total(shares * (step > 0))), prepend=0)
            means, log_chances = epoch_means(ladder, n, mutating, mutations)
            return jnp.where(present, jnp.clip(means, 1e-15, 1e15), 0).astype(np.float32), mutations, log_chances

        blank = jnp.tile(steady, (len(_POWERS) + len(_SURVIVORS), 1))
        means, mutations, log_chances = lax.fori_loop(0, _PASSES, settle, (blank, blank, jnp.zeros(len(blank))))
        rates = jnp.where(present, (1 + mutations) / means, 1)
        log_fits = -(1 + mutations) @ jnp.log(rates).T  # [placement, rates]
        log_chances = (log_chances - log_chances.max()).astype(np.float32)

        def share_out(_: Array, log_priors: Array) -> Array:
            return log_priors + log_chances - jax.nn.logsumexp(log_priors + log_fits, axis=1)

        return cls(rates, lax.fori_loop(0, 3, share_out, log_chances - jnp.diagonal(log_fits)), mutating, mu)

    @property
    def copies(self) -> int:
        return len(self.rates)

    def for_run(self, index: Array) -> "Mixture":
        return self._replace(mu=self.mu[index % len(self.mu)])

    def typical(self, classes: Classes, n: Array) -> Mode:
        modes, log_fits = self._modes(self.rates, classes.timing, classes.sites, n)
        weights = jax.nn.softmax(log_fits / 2)
        return Mode(1 / (weights @ (1 / modes.rates)), weights @ modes.durations, weights @ modes.log_density)

    def offers(self, edges: Array, sites: Array, n: Array) -> tuple[Mode, Array]:
        offers = jax.vmap(self._modes, (0, 0, None, None))(self._own_rates(edges, n), edges, sites, n)
        return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), offers)

    def log_share(self, edges: Array, n: Array, chosen: Array, mutations: Array) -> Array | float:
        log_fits = self.log_priors - total((1 + mutations[:, None]) * jnp.log(self._own_rates(edges, n)))
        return pick_rows(jax.nn.log_softmax(log_fits), chosen)

    def _own_rates(self, edges: Array, n: Array) -> Array:
        """[tree, copy, epoch]. Trees differ in their rate of mutation where classes are left out."""
        epochs = np.arange(edges.shape[-1])
        extra = jnp.where((epochs >= 2) & (epochs <= n), self.mu * edges.sum(axis=1) - self.mutating, 0)
        return jnp.maximum(self.rates + extra[:, None].astype(np.float32), 0.1 * self.rates)

    def _modes(self, rates: Array, edges: Array, sites: Array, n: Array) -> tuple[Mode, Array]:
        epochs = np.arange(edges.shape[-1])
        present = (epochs >= 2) & (epochs <= n)
        units = jnp.where(present, 1 / rates, 0)

        def refine(_: Array, durations: Array) -> Array:
            return units * (1 + jax.vmap(expected_mutations, (None, None, 0))(edges, sites, durations))

        durations = lax.fori_loop(np.int32(0), sharing_steps(sites), refine, units)
        log_density = self.log_priors + total(jnp.where(present, jnp.log(durations) - rates * durations, 0))
        modes = Mode(rates, durations, log_density)
        return modes, jax.vmap(log_laplace, (None, None, 0))(edges, sites, modes)


def _starts(quiet: Array, steady: Array, exposure: Array) -> Array:
    """Durations that feel the history more or less than a ``quiet`` tree's do, and some with long deep epochs."""

    def scaled(durations: Array) -> Array:
        return durations / jnp.maximum(durations @ exposure, 1e-30)[..., None]

    felt = steady * (scaled(quiet) / jnp.maximum(steady, 1e-30)) ** _POWERS
    return jnp.concatenate([felt, scaled(quiet) + 2 * scaled(steady * (np.arange(len(steady)) <= _SURVIVORS))])
