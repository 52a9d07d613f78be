"""When a population is too small for the coalescent's limit, and is followed generation by generation."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxsfs.models.scenarios.steps import FOREVER

MOST_GENERATIONS = 128  # by then fewer than one gene copy in 60 is a lineage, and the coalescent takes over


def is_discrete(lineages: Array, generations: Array, size: Array) -> Array:
    """DIYABC's rule for a stretch of ``generations`` that ``lineages`` enter, in ``size`` individuals."""
    brief = (0.0031 * generations - 0.053) * generations + 0.7197
    limit = jnp.where(generations <= 30, brief, jnp.where(generations <= 100, 0.033 * generations + 1.7, 0.5))
    return (lineages >= limit * size) & (generations > 0) & (generations < FOREVER / 2)


def whole_copies(copies: Array) -> Array:
    return jnp.maximum(jnp.floor(copies + 0.5), 1)


def handover(floor: ArrayLike, copies: Array) -> Array:
    """The lineages from which the coalescent takes over: 32 below DIYABC's limit for using it on autosomes.

    Each generation costs as much as its lineages, so without this large samples would cost more than their size.
    """
    return jnp.maximum(floor, copies / 4 - 32)


def matching_copies(copies: Array) -> Array:
    """The size at which the coalescent loses heterozygosity exactly as fast as generations of ``copies`` do."""
    return -1 / jnp.log1p(-jnp.minimum(1 / copies, 1 - 1e-7))
