"""Independent exponential epochs that approximate a size history, given the mutations.

The rates make their mean times the mode of the true posterior in log time. At constant size they are
C(k, 2) + μk, which is exact. Any positive rates leave the estimates unbiased, so float32 is enough.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.models.growth import Growth
from jaxsfs.smc.sums import running_total, total

LARGEST_LOG_RATE = 60  # keeps an overshoot finite


class Mode(NamedTuple):
    """[epoch] ``rates``, mutation included, and ``durations``; 1 and 0 outside epochs 2..n.

    ``log_density`` is the log, up to a constant, of the durations' prior density in log time times exp(-μL).
    """

    rates: Array
    durations: Array
    log_density: Array


def steps_for(growth: Array) -> Array:
    """How long ``find_mode`` iterates for fixed mutations: stronger growth forces smaller steps."""
    return jnp.ceil(4 * jnp.minimum(growth, 1) + 14 * jnp.log1p(growth)).astype(np.int32)


def find_mode(
    n: Array, mu: Array, growth: Array, mutations_given: Callable[[Array], Array], width: int, steps: Array
) -> Mode:
    """``mutations_given`` maps the epochs' durations, in any unit, to the mutations expected in each."""
    epochs = jnp.arange(width, dtype=np.float32)
    present = (epochs >= 2) & (epochs <= n)
    mu, history = jnp.float32(mu), Growth(jnp.float32(growth))
    ending = jnp.where(present, epochs - 1, 0)  # pairs that the end of the epoch removes

    def refine(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        rates, durations = state
        durations = jnp.where(present, (1 + mutations_given(durations)) / rates, 0)
        log_rates = jnp.minimum(history.log_rate(running_total(durations, reverse=True)), LARGEST_LOG_RATE)
        excess = (mu * epochs + running_total(ending * jnp.exp(log_rates))) / (rates + ending * history.rate)
        # The rate of coalescence reacts to a change of the times this much more strongly than the rest.
        change = jnp.where(present, jnp.exp(jnp.log(excess) / (1 + log_rates[0])), 1)
        return rates * change, durations / change

    constant = jnp.where(present, epochs * (ending / 2 + mu), 1)
    durations = jnp.where(present, (1 + mutations_given(present / constant)) / constant, 0)
    hurry = jnp.where(present, 1 + history.rate * running_total(durations, reverse=True), 1)
    rates, durations = lax.fori_loop(np.int32(0), steps, refine, (constant * hurry, durations / hurry))
    ends = running_total(durations, reverse=True)
    terms = (
        jnp.log(durations) - mu * epochs * durations + history.log_rate(ends) - ending * history.intensity(ends, jnp)
    )
    return Mode(rates, durations, total(jnp.where(present, terms, 0)))
