"""Whole genealogies for any model: shapes and mutations from a sampler, and then times on the history's ladder."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.seeds import key_of
from jaxsfs._runtime.workers import Memo
from jaxsfs.likelihood.bank import Bank
from jaxsfs.likelihood.batches import Batch, Sampling
from jaxsfs.likelihood.classes import Classes, members
from jaxsfs.likelihood.density import Row, Terms, Trees, log_density_at, row_of
from jaxsfs.likelihood.filter.sampler import sample_filter
from jaxsfs.likelihood.filter.stand_ins import Mixture
from jaxsfs.likelihood.kernels import DRAW, WEIGH, over_lanes
from jaxsfs.likelihood.rate_factors import draw_factors, prior_durations
from jaxsfs.likelihood.sums import pick, running_total
from jaxsfs.likelihood.timing.heights import draw_heights
from jaxsfs.likelihood.timing.ladder import Ladder, ladder_of
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import log_split_law

_LEAST_FLIP = 0.005  # so that the particles also serve models with more misorientation


class Drawn(NamedTuple):
    """Arrays have a first axis of lanes. A run's estimate is its sum of exp(``log_weights`` + ``log_density``)."""

    row: Row
    log_weights: Array
    mutations: Array


def as_anchor(model: Model) -> Model:
    """The point that particles are drawn for, when ``model`` is asked for."""
    if model.misorientation is None:
        return model
    return model.replace(misorientation=max(model.misorientation, _LEAST_FLIP))


def draw_genealogies[Result](
    sampling: Sampling,
    banks: NDArray,
    model: Model,
    rng: np.random.Generator,
    use: Callable[[Batch, Drawn], Result],
    label: str | None,
) -> Iterator[tuple[Batch, Result]]:
    """As ``Sampling.draw``."""
    anchor = as_anchor(model)
    betas, sites = np.array([*anchor.epoch_betas, anchor.beta], float), int(sampling.spectra.counts.sum(axis=1).max())
    if sampling.sampler == "paper":
        betas[:] = anchor.beta
    extras = (None if value is None else np.float32(value) for value in (anchor.theta_shape, anchor.misorientation))
    terms = Terms(np.float32(anchor.theta), betas[None].astype(np.float32), *extras)  # type: ignore[arg-type]
    ladder_for = Memo(lambda width: jax.device_put(ladder_of(anchor, width - 1, width, sites)))
    laws_for = Memo(lambda width: jax.device_put(np.array([log_split_law(beta, width - 1) for beta in betas])))
    durations_for = Memo(partial(prior_durations, anchor))

    def work(batch: Batch) -> Result:
        width, _, particles, _ = batch.shape
        classes, scales = sampling.classes(batch, anchor), sampling.scales[batch.loci]
        mu, log_factors = anchor.theta / 2 * scales[:, None], np.zeros((len(scales), 1))
        if anchor.theta_shape is not None:
            factors, log_factors = draw_factors(
                batch.words, anchor.theta_shape, mu, classes, durations_for[int(batch.n)]
            )
            mu = mu * factors
        ladder, laws = ladder_for[width], laws_for[width]
        if sampling.sampler == "paper":
            bank = sampling.bank(batch, anchor, laws[-1], ladder)
        else:
            bank = _mixture_banks(
                batch.words, classes, mu, batch.n, ladder, laws, terms.flip, particles, batch.together
            )
        return use(batch, _add_times(batch.words, bank, classes, scales, mu, log_factors, batch.n, ladder, terms))

    return sampling.each_batch(banks, rng, work, label)


@partial(compiled, static_argnames=("particles", "together"))
def _mixture_banks(
    words: Array,
    classes: Classes,
    mu: Array,
    n: Array,
    ladder: Ladder,
    log_laws: Array,
    flip: Array | None,
    particles: int,
    together: int,
) -> Bank:
    def lane(words: Array, classes: Classes, mu: Array) -> Bank:
        mixture = Mixture.rough(ladder, classes, n, mu)
        return sample_filter(subkey(key_of(words), DRAW), classes, mixture, n, log_laws, flip, particles, together)

    return over_lanes(lane, words, classes, mu)


@compiled
def _add_times(
    words: Array,
    banks: Bank,
    classes: Classes,
    scales: Array,
    mu: Array,
    log_factors: Array,
    n: Array,
    ladder: Ladder,
    terms: Terms,
) -> Drawn:
    """``mu`` and ``log_factors`` are [lane, run], or [lane, 1] if the runs share them."""

    def lane(words: Array, bank: Bank, classes: Classes, scale: Array, mu: Array, log_factors: Array) -> Drawn:
        width, key = len(classes.of_size), subkey(key_of(words), WEIGH)
        parents, daughters, mutations = (field.reshape(len(mu), -1, width) for field in bank[:3])
        seen = members(classes.of_size, len(classes.sites), n, terms.flip).sum(axis=1)
        exposure = running_total(pick(seen, daughters) + pick(seen, parents - daughters) - pick(seen, parents))

        def share(index: Array, mu: Array, exposure: Array, mutations: Array) -> tuple[Array, Array, Array]:
            mutating = mu.astype(np.float32) * jnp.maximum(exposure, 0)
            return draw_heights(subkey(key, index), ladder, n, mutating, mutations)

        heights, clock, log_timed = over_lanes(share, jnp.arange(len(mu)), mu, exposure, mutations)
        log_timed += (classes.sites.sum() * jnp.log(mu) + log_factors)[:, None]
        trees = Trees.of(*(field.reshape(-1, width) for field in (parents, daughters, clock)))
        row = row_of(trees, classes, n, scale)
        drawn_at = log_density_at(terms, heights.reshape(-1, width).astype(np.float32), row)
        log_weights = bank.log_weights.ravel() + log_timed.ravel() - drawn_at
        return Drawn(row, jnp.where(jnp.isfinite(log_weights), log_weights, -np.inf), mutations.reshape(-1, width))

    return over_lanes(lane, words, banks, classes, scales, mu, log_factors)
