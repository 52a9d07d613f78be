"""The spectra of a batch of loci, in traced code."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsfs._runtime.draws import gamma, poisson, subkey, uniform
from jaxsfs.models.arrays import Array
from jaxsfs.models.families import Values
from jaxsfs.models.parameters import Form
from jaxsfs.models.standard import clock_of
from jaxsfs.models.trees import draw_splits


def draw_counts(keys: tuple[Array, Array], form: Form, values: Values, n: Array, scales: Array, laws: Array) -> Array:
    """[locus, class]: S_0..S_W, of which 1..n - 1 are meaningful. ``laws`` are ``cumulative_laws``.

    ``n`` and each of ``values`` is one number, or one for each locus, whose θ is also multiplied by its scale.
    """
    (loci,), width = scales.shape, laws.shape[-1] - 1
    values = {name: jnp.broadcast_to(value, loci) for name, value in values.items()}
    draws, extra = uniform(keys[0], (loci, 3, width)), uniform(keys[0], (2, loci), stream=1)
    categories = (extra[0] * len(laws)).astype(np.int32)

    def lengths_of(draws: Array, values: Values, category: Array, n: Array) -> Array:
        sizes, lefts = draw_splits(draws[:2], n, laws, category if len(laws) > 1 else 0)
        heights = form.family.heights(values, clock_of(jnp.pad(-jnp.log(draws[2]), (2, 0)), n, jnp), jnp)[2:]
        # An edge is as long as its upper node's height less its lower node's. Padding has height 0.
        classes = jnp.stack([lefts, sizes - lefts, sizes])
        lengths = jnp.maximum(jnp.zeros(width + 1).at[classes].add(jnp.stack([heights, heights, -heights])), 0)
        if "misorientation" in values:
            lengths += values["misorientation"] * (lengths[jnp.maximum(n - np.arange(width + 1), 0)] - lengths)
        return lengths

    lengths = jax.vmap(lengths_of, (0, 0, 0, 0 if jnp.ndim(n) else None))(draws, values, categories, n)
    mu = values["theta"] / 2 * scales
    if (shape := values.get("theta_shape")) is not None:
        mu *= gamma(subkey(keys[0], 0), shape + 1) * extra[1] ** (1 / shape) / shape
    return poisson(keys[1], jnp.minimum(mu[:, None] * lengths, 1e9))
