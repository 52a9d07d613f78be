"""The look-ahead: how well a partial tree can still explain the spectrum.

Class 0, the sizes without a site, contributes its chance of having no mutation. Given that, each other class gets
a negative binomial with the mean and variance of its branch length. It only steers, so its errors cost variance,
not bias.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import to_exponential
from jaxsfs.smc.epochs import Mode
from jaxsfs.smc.sums import pick, total

_TINY = 1e-15
_MODE_SHARE = 0.3
_SPREAD = 0.85  # on the variances; a slightly sharper look-ahead gave smaller errors


class Level(NamedTuple):
    """A ``Guide`` at one epoch. ``tables`` are its ``member``, ``means`` and ``variances``."""

    tables: tuple[Array, Array, Array]
    span: Array
    life: Array
    log_quiet: Array
    shared: Array


class Guide(NamedTuple):
    """Tables for one locus. Lengths are in expected mutations.

    Attributes
    ----------
    member
        [size, class]: as from ``members``.
    spans
        [epoch]: the mean length of one edge in that epoch.
    means, variances
        [epoch, size, class]: of the length that one block and its descendants add after that epoch. Class 0 of
        ``means`` holds instead the log chance that they add no mutation of that class.
    lives
        [epoch, (2, size)]: from that epoch on, the mean length of a block's own edge, and that log chance.
    shared
        [epoch]: the squared coefficient of variation that later edges owe to sharing their epochs.
    """

    member: Array
    spans: Array
    means: Array
    variances: Array
    lives: Array
    shared: Array

    def at(self, epoch: Array) -> Level:
        tables, (life, log_quiet) = (self.member, self.means[epoch], self.variances[epoch]), self.lives[epoch]
        return Level(tables, self.spans[epoch], life, log_quiet, self.shared[epoch])


def build_guide(n: Array, member: Array, sites: Array, exposure: Array, law: Array, mode: Mode) -> Guide:
    """``mode`` is that of a tree with the prior's mean edges."""
    width, classes = member.shape
    sizes = jnp.arange(width, dtype=np.float32)
    # Either guess alone misleads badly on some loci: the prior's far from the data, the mode's on unusual trees.
    at_mode = mode.durations * jnp.maximum(total(sites), 1) / (exposure @ mode.durations)
    spans = _MODE_SHARE * at_mode + (1 - _MODE_SHARE) * _typical_spans(n, total(sites), mode.rates, exposure)
    crowding = _pair_ratios(n, member, law) - 1
    sister = np.maximum(np.arange(width)[:, None] - np.arange(width), 0).astype(np.int32)
    silent, observed = member[:, 0], member.at[:, 0].set(0)

    def earlier(step: Array, state: tuple) -> tuple:
        moments, life, log_quiet, means, variances, lives = state
        epoch = n - step
        span, split = spans[epoch], jnp.clip((sizes - 1) / jnp.maximum(step, 1), 0, 1)
        # Given no mutation in class 0, blocks split at other rates and in other ways than under the prior.
        tilted = law * jnp.exp(jnp.clip(log_quiet + pick(log_quiet, sister) - log_quiet[:, None], -30, 30))
        quiet = jnp.maximum(1 - split + split * total(tilted), _TINY)
        stay, log_quiet = (1 - split) / quiet, log_quiet + jnp.log(quiet)
        moments = stay[:, None] * moments + (2 * split / quiet)[:, None] * (tilted @ moments)
        mean, squares = moments[:, :classes], moments[:, classes:]
        means = means.at[epoch].set(mean.at[:, 0].set(log_quiet))
        variances = variances.at[epoch].set(jnp.maximum(squares + crowding * mean**2, 0))
        life, log_quiet = span + stay * life, log_quiet - silent * jnp.log(1 + span)
        moments += span * jnp.concatenate([observed, 2 * life[:, None] * observed], axis=1)
        return moments, life, log_quiet, means, variances, lives.at[epoch].set(jnp.stack([life, log_quiet]))

    table = (width, width, classes)
    shapes = [(width, 2 * classes), (width,), (width,), table, table, (width, 2, width)]
    start = tuple(jnp.zeros(shape, np.float32) for shape in shapes)
    *_, means, variances, lives = lax.fori_loop(np.int32(0), n - 1, earlier, start)
    later, lengths = np.tri(width, k=-1, dtype=np.float32), sizes * spans
    shared = (lengths**2 @ later) / jnp.maximum((lengths @ later) ** 2, _TINY)
    return Guide(member, spans, means, variances, lives, shared)


def log_fit(sites: Array, mean: Array, variance: Array) -> Array:
    """Each class's log negative binomial, up to a constant, with Gosper's formula for Γ."""
    mean = jnp.maximum(mean, _TINY)
    shape = jnp.clip(mean * (mean / jnp.maximum(_SPREAD * variance, _TINY)), _TINY, 1e3)
    both = shape + sites
    shrink = both / (shape + mean)
    edge = shape * shape * (both + 1 / 6) / (both * both * (shape + 1 / 6))
    fit = sites * to_exponential(shrink * mean * (1 / jnp.maximum(sites, 1)))
    return -(shape * to_exponential(shrink) + fit + to_exponential(jnp.maximum(edge, 1e-36)) / 2)


def _typical_spans(n: Array, sites: Array, rates: Array, exposure: Array) -> Array:
    """Epoch means of a model that expects ``sites`` mutations and has the same posterior over trees.

    Scaling all rates by one factor leaves that posterior unchanged, so the factor is solved for.
    """
    epochs = jnp.arange(len(rates), dtype=np.float32)
    present = (epochs >= 2) & (epochs <= n)
    per_edge = jnp.where(present, rates / exposure, jnp.inf)
    relative = per_edge / per_edge.min()

    def lengths(excess: Array) -> Array:
        return 1 / (relative * excess + (relative - 1))

    def refine(_: Array, excess: Array) -> Array:
        return excess * lengths(excess).sum() / jnp.maximum(sites, 1)

    return lengths(lax.fori_loop(0, 16, refine, jnp.float32(1))) / jnp.maximum(exposure, 1e-3)


def _pair_ratios(n: Array, member: Array, law: Array) -> Array:
    """[size, class]: E[N(N - 1)] / E[N]², N being a block's edges of that class, its own included."""
    sizes = jnp.arange(len(law), dtype=np.int32)

    def larger(size: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        edges, pairs = state
        below = 2 * law[size] @ edges
        across = edges * edges[jnp.maximum(size - sizes, 0)]
        paired = 2 * (law[size] @ (pairs + across) + member[size] * below)
        return edges.at[size].add(below), pairs.at[size].set(paired)

    edges, pairs = lax.fori_loop(np.int32(2), n, larger, (member, jnp.zeros_like(member)))
    return pairs / jnp.maximum(edges**2, _TINY)
