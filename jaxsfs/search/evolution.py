"""Differential evolution (Storn and Price 1997), with the whole population evaluated at once."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import uniform

_MEMBERS_PER_AXIS = 10
_GENERATIONS = 150
_CROSSOVER = 0.9


def evolve(function: Callable[[Array], Array], key: Array, dimensions: int) -> Array:
    """Return the best member after DE/rand/1/bin with a step drawn from 0.4 to 0.9 for each trial."""
    members = _MEMBERS_PER_AXIS * dimensions
    score = jax.vmap(function)

    def generation(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        points, values = state
        draws = uniform(key, (members, 5 + dimensions), stream=index + 1)
        base, ahead, behind = points[(draws[:, :3].T * members).astype(np.int32)]
        mutants = jnp.clip(base + (0.4 + 0.5 * draws[:, 3:4]) * (ahead - behind), -1, 1)
        always = jnp.arange(dimensions) == jnp.floor(draws[:, 4:5] * dimensions)
        trials = jnp.where(always | (draws[:, 5:] < _CROSSOVER), mutants, points)
        trial_values = score(trials)
        return jnp.where((trial_values > values)[:, None], trials, points), jnp.maximum(trial_values, values)

    first = 2 * uniform(key, (members, dimensions)) - 1
    points, values = lax.fori_loop(0, _GENERATIONS, generation, (first, score(first)))
    return points[values.argmax()]
