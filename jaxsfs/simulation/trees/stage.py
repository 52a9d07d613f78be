"""One step of a scenario, as each lane sees it."""

from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsfs._runtime.draws import Words, threefry, to_uniform

MOST_EVENTS = 1 << 20  # in a step, before a record is given up
TOO_MANY_EVENTS = (
    f"needs over {MOST_EVENTS:,} events for one genealogy at {{}}, where some lineages migrate fast while others hardly"
    " ever meet; narrow the priors of migration, or end it with a merge"
)
# A proposal of ``mixing`` costs about as much as this many events that are followed one by one.
PROPOSAL_COST = 3


class Stage(NamedTuple):
    """The fields of ``Steps`` with lanes last, and ``copies`` in place of sizes: infinite in an unused deme.

    ``growths`` and ``migration`` are None in a model that has none. A lane is done once it has ``mergers``.
    """

    key: Words
    slots: Array
    copies: Array
    growths: Array | None
    migration: Array | None
    start: Array
    generations: Array
    mergers: Array

    def uniforms(self, event: ArrayLike, use: ArrayLike) -> tuple[Array, Array]:
        first, second = threefry(self.key, event, use)
        return to_uniform(first), to_uniform(second)

    def copies_at(self, clock: Array) -> Array:
        if self.growths is None:
            return self.copies
        return self.copies * jnp.exp(jnp.clip(-self.growths * clock, -40, 40))

    def merging_bound(self, clock: Array) -> tuple[Array, Array]:
        """A rate of merging that no pair exceeds in any deme, and for how long from ``clock`` that holds."""
        rate = 1 / reduce(jnp.minimum, self.copies_at(clock))
        if self.growths is None:
            return rate, jnp.full_like(rate, np.inf)
        fastest = reduce(jnp.maximum, self.growths, jnp.zeros_like(rate))
        return jnp.where(fastest > 0, rate * np.exp(np.float32(0.25)), rate), 0.25 / fastest


def pairs(count: Array) -> Array:
    return 0.5 * count.astype(np.float32) * (count - 1)
