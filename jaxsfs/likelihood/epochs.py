"""Independent exponential epochs that stand in for a size history, given the mutations.

The rates make the stand-in's mean times the mode of the true posterior in log time. At constant size they are
C(k, 2) + μk, which is exact. Any positive rates leave the estimates unbiased, so float32 is enough.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.likelihood.sums import running_total
from jaxsfs.models.history import Growth

_STEPS = 24
_LARGEST_LOG_RATE = 60  # keeps an overshoot finite


def epoch_rates(n: Array, mu: Array, growth: Array, mutations_given: Callable[[Array], Array], width: int) -> Array:
    """Return [epoch] rates, mutation included, and 1 outside epochs 2..n.

    ``mutations_given`` maps the epochs' durations, in any unit, to the mutations expected in each.
    """
    epochs = jnp.arange(width, dtype=np.float32)
    present = (epochs >= 2) & (epochs <= n)
    mu, history = jnp.float32(mu), Growth(jnp.float32(growth))
    ending = jnp.where(present, epochs - 1, 0)  # pairs that the end of the epoch removes

    def end_times(durations: Array) -> Array:
        return running_total(jnp.where(present, durations, 0)[::-1])[::-1]

    def refine(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        rates, shapes = state
        shapes = 1 + mutations_given(shapes / rates)
        log_rates = jnp.minimum(history.log_rate(end_times(shapes / rates)), _LARGEST_LOG_RATE)
        excess = (mu * epochs + running_total(ending * jnp.exp(log_rates))) / (rates + ending * history.rate)
        # The rate of coalescence reacts to a change of the times this much more strongly than the rest.
        return jnp.where(present, rates * jnp.exp(jnp.log(excess) / (1 + log_rates[0])), 1), shapes

    pairs = jnp.maximum(epochs * (epochs - 1) / 2, 1)
    shapes = 1 + mutations_given(1 / pairs)
    coalescing = pairs * (1 + history.rate * end_times(shapes / (pairs + mu * epochs)))
    return lax.fori_loop(0, _STEPS, refine, (jnp.where(present, coalescing + mu * epochs, 1), shapes))[0]
