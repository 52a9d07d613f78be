"""Independent exponential epochs with which the filter proposes where mutations fall.

They only steer: a bank's weights are free of them. Each offers a tree ``copies`` sets of rates.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.smc.classes import Classes, sharing, sharing_steps, tree_mode
from jaxsfs.smc.epochs import Mode
from jaxsfs.smc.filter.placement import log_laplace
from jaxsfs.smc.sums import pick_rows, running_total, total
from jaxsfs.smc.timing.time_grid import TimeGrid
from jaxsfs.smc.timing.twisting import epoch_means

_PACES = np.array([0.35, 0.6, 1, 1.6, 2.6])[:, None]  # on the coalescent's clock, relative to its mean
_SURVIVORS = np.array([2, 3, 5])[:, None]
_PASSES = 3
# The other starts stay put, since copies that all settle on one way would miss the rest.
_SETTLING = np.isin(np.arange(len(_PACES) + len(_SURVIVORS)), [0, 2])[:, None]


class Tangent(NamedTuple):
    """For growth: the rates that match it at each tree's most likely times."""

    mu: Array
    growth: Array

    @property
    def copies(self) -> int:
        return 1

    def for_run(self, index: Array) -> "Tangent":
        return self

    def refined(self, classes: Classes, edges: Array, n: Array) -> "Tangent":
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
    grid: TimeGrid

    @classmethod
    def rough(cls, grid: TimeGrid, classes: Classes, n: Array, mu: Array) -> "Mixture":
        """From the prior alone, which is enough to steer the shapes."""
        mutating = jnp.exp(jnp.log(mu).mean()) * classes.exposure
        paced = _starts(grid, classes.exposure, n)[: len(_PACES)]
        merging = jnp.where(paced > 0, _PACES.astype(np.float32) / paced, 1)  # each epoch's mean hazard
        rates = jnp.where(paced > 0, mutating + merging, 1).astype(np.float32)
        return cls(rates, total(jnp.log(merging)), mutating, mu, grid)

    def refined(self, classes: Classes, edges: Array, n: Array) -> "Mixture":
        """Matched at placements on the mean ``edges`` of the shapes drawn, [class, epoch]."""
        epochs, grid = np.arange(len(classes.of_size)), self.grid
        present, starts = (epochs >= 2) & (epochs <= n), _starts(grid, classes.exposure, n)
        timing = edges / jnp.maximum(edges.max(axis=1, keepdims=True), 1e-30) + 1e-3 * classes.timing

        def settle(_: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            durations = jnp.where(_SETTLING, state[0], starts)
            shares = sharing(timing)(classes.sites, durations)
            mutations = jnp.diff(jnp.round(running_total(shares)), prepend=0)
            means, log_chances = epoch_means(grid, n, self.mutating, mutations)
            return jnp.where(present, jnp.clip(means, 1e-15, 1e15), 0).astype(np.float32), mutations, log_chances

        means, mutations, log_chances = lax.fori_loop(0, _PASSES, settle, (starts, starts, jnp.zeros(len(starts))))
        rates = jnp.where(present, (1 + mutations) / means, 1)
        log_fits = -(1 + mutations) @ jnp.log(rates).T  # [placement, rates]
        log_chances = (log_chances - log_chances.max()).astype(np.float32)

        def share_out(_: Array, log_priors: Array) -> Array:
            return log_priors + log_chances - jax.nn.logsumexp(log_priors + log_fits, axis=1)

        log_priors = lax.fori_loop(0, 3, share_out, log_chances - jnp.diagonal(log_fits))
        return self._replace(rates=rates, log_priors=log_priors)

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
        units, expected_mutations = jnp.where(present, 1 / rates, 0), sharing(edges)

        def refine(_: Array, durations: Array) -> Array:
            return units * (1 + expected_mutations(sites, durations))

        durations = lax.fori_loop(np.int32(0), sharing_steps(sites), refine, units)
        log_density = self.log_priors + total(jnp.where(present, jnp.log(durations) - rates * durations, 0))
        modes = Mode(rates, durations, log_density)
        return modes, jax.vmap(log_laplace, (None, None, 0))(edges, sites, modes)


def _starts(grid: TimeGrid, exposure: Array, n: Array) -> Array:
    """[copy, epoch]: durations of trees that meet a change in size with more or fewer lineages, then of deep ones."""
    epochs = np.arange(len(exposure))
    present = (epochs >= 2) & (epochs <= n)
    steady = jnp.where(present, 1 / grid.pairs, 0)
    paced, deep = grid.durations(_PACES * steady), steady * (epochs <= _SURVIVORS)
    starts = jnp.concatenate([paced, paced[0] + deep * (2 * (paced[0] @ exposure) / (deep @ exposure))[:, None]])
    return jnp.where(present, jnp.clip(starts, 1e-15, 1e15), 0).astype(np.float32)
