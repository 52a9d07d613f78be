"""The compiled steps. Each takes a batch of loci, the lanes, that share n and a shape."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.compiling import compiled
from jaxsfs._runtime.devices import device_bytes, on_cpu
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.seeds import key_of
from jaxsfs._runtime.sizes import power_of_two
from jaxsfs.likelihood.bank import Bank, GridSums, weigh_grid
from jaxsfs.likelihood.classes import Classes
from jaxsfs.likelihood.epochs import find_mode, steps_for
from jaxsfs.likelihood.filter.sampler import sample_filter
from jaxsfs.likelihood.filter.stand_ins import Tangent
from jaxsfs.likelihood.grid import RUNS
from jaxsfs.likelihood.paper import sample_paper
from jaxsfs.likelihood.paths import sample_paths
from jaxsfs.likelihood.shapes import Shape
from jaxsfs.likelihood.timing.ladder import Ladder
from jaxsfs.likelihood.timing.outlook import epoch_means

DRAW, WEIGH = 0, 1
_CACHE_ENTRIES = 2**14  # particles × width that a CPU core keeps close
_MOST_LANES = 256


@contextmanager
def full_precision() -> Iterator[None]:
    """Allow float64, and keep a GPU from rounding matrix products, which here also count and add up."""
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield


def batching(shape: Shape, loci: int) -> tuple[int, int]:
    """The lanes in a batch, and the runs of a lane that advance together. Few loci need few lanes."""
    if on_cpu():
        return 1, power_of_two(_CACHE_ENTRIES // (shape.width * shape.particles), RUNS)
    return power_of_two(device_bytes() // (16 * shape.bytes), min(8 * loci, _MOST_LANES)), RUNS


@partial(compiled, static_argnames=("particles", "together"))
def filter_banks(
    words: Array,
    classes: Classes,
    mu: Array,
    n: Array,
    growth: Array,
    log_law: Array,
    particles: int,
    together: int,
) -> Bank:
    """The filter's banks. ``words``, ``classes`` and ``mu`` have a row for each lane."""

    def lane(words: Array, classes: Classes, mu: Array) -> Bank:
        key = subkey(key_of(words), DRAW)
        return sample_filter(key, classes, Tangent(mu, growth), n, log_law[None], None, particles, together)

    return over_lanes(lane, words, classes, mu)


@partial(compiled, static_argnames="particles")
def path_banks(
    words: Array, classes: Classes, mu: Array, n: Array, growth: Array, log_law: Array, particles: int
) -> Bank:
    """As ``filter_banks``, for loci with a few sites."""

    def lane(words: Array, classes: Classes, mu: Array) -> Bank:
        return sample_paths(subkey(key_of(words), DRAW), classes, mu, n, growth, log_law, particles)

    return over_lanes(lane, words, classes, mu)


@partial(compiled, static_argnames="particles")
def paper_banks(
    words: Array,
    counts: Array,
    folded: Array,
    mu: Array,
    n: Array,
    history: Array | Ladder,
    log_law: Array,
    particles: int,
) -> Bank:
    """The banks of the paper's sampler. The first four arguments have a row for each lane. A number is growth."""
    epochs = jnp.arange(len(log_law))
    present = (epochs >= 2) & (epochs <= n)
    if isinstance(history, Ladder):
        rates = jnp.where(present, 1 / epoch_means(history, n, 0.0 * epochs, 0.0 * epochs[None])[0][0], 1)
    else:
        rates = find_mode(n, jnp.zeros(()), history, jnp.zeros_like, len(epochs), steps_for(history)).rates.astype(
            float
        )

    def lane(words: Array, counts: Array, folded: Array, mu: Array) -> Bank:
        drawn = sample_paper(
            subkey(key_of(words), DRAW), counts, n, folded, mu, rates, jnp.exp(log_law), RUNS * particles
        )
        # Take out the mean over exponential times; the bank's weights put in the history's own.
        log_rates, mutations = jnp.log(rates + mu * epochs), drawn.mutations.astype(float)
        log_times = mutations @ (jnp.log(mu) - log_rates) + present @ (jnp.log(rates) - log_rates)
        log_weights = drawn.log_weights - log_times - np.log(particles)
        fields = (drawn.parents, drawn.daughters, mutations.astype(np.float32), log_weights)
        return Bank(*(field.reshape(RUNS, particles, *field.shape[1:]) for field in fields))

    return over_lanes(lane, words, counts, folded, mu)


@compiled
def grid_sums(
    words: Array, banks: Bank, mu: Array, n: Array, growth: Array, pairs: Array, log_f: Array, log_z: Array
) -> GridSums:
    """``weigh_grid`` for each lane. ``mu`` is [lane, 1 + pair]."""

    def lane(words: Array, bank: Bank, mu: Array) -> GridSums:
        return weigh_grid(subkey(key_of(words), WEIGH), bank, n, mu, growth, pairs, log_f, log_z)

    return over_lanes(lane, words, banks, mu)


def over_lanes(function: Callable, *arguments: Any) -> Any:
    """Map ``function`` over the first axis of its arguments."""
    if len(arguments[0]) > 1:
        return jax.vmap(function)(*arguments)
    # An axis of length 1 under vmap would slow every gather.
    return jax.tree.map(lambda field: field[None], function(*jax.tree.map(lambda field: field[0], arguments)))
