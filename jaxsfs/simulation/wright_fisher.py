"""When a population is too small for the coalescent's limit, and is followed generation by generation."""

import jax.numpy as jnp
from jax import Array

from jaxsfs.models.scenarios.schedule import FOREVER

# By then fewer than one gene copy in 60 is a lineage, so the coalescent takes over.
MOST_GENERATIONS = 128
MOST_COPIES_PER_LINEAGE = 5  # follows from the rule below, as an individual stands for at most two copies


def is_discrete(lineages: Array, generations: Array, size: Array) -> Array:
    """DIYABC's rule for a stretch of ``generations`` that ``lineages`` enter, in ``size`` individuals."""
    brief = (0.0031 * generations - 0.053) * generations + 0.7197
    limit = jnp.where(generations <= 30, brief, jnp.where(generations <= 100, 0.033 * generations + 1.7, 0.5))
    return (lineages >= limit * size) & (generations > 0) & (generations < FOREVER / 2)


def whole_copies(copies: Array) -> Array:
    return jnp.maximum(jnp.floor(copies + 0.5), 1)
