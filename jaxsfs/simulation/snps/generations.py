"""Wright-Fisher generations on lineage counts."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs.simulation.snps.streams import Stream

_CHILDREN = 8  # in one kernel
_INDEX_SHIFT = 20  # a stream's index is a generation, then a child


def count_parents(stream: Stream, generation: Array, children: Array, copies: Array) -> Array:
    """The distinct parents that ``children`` pick among so many gene ``copies``."""
    most = jnp.max(children).astype(np.int32)

    def pick(state: tuple[Array, Array]) -> tuple[Array, Array]:
        start, parents = state
        left = children - start.astype(np.float32)
        for offset, share in enumerate(stream.block((generation << _INDEX_SHIFT) + start, _CHILDREN)):
            parents = lax.select((share * copies >= parents) & (left > offset), parents + 1, parents)
        return start + _CHILDREN, parents

    return lax.while_loop(lambda state: state[0] < most, pick, (np.int32(0), jnp.zeros_like(children)))[1]


def count_derived(
    streams: tuple[Stream, Stream], generation: Array, children: Array, copies: Array, parents: Array, derived: Array
) -> Array:
    """The children of the ``derived`` among ``parents``. The first stream repeats the picks of ``count_parents``."""
    needed = jnp.where((derived > 0) & (derived < parents), children, 0)
    most = jnp.max(needed).astype(np.int32)

    def pick(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        start, met, hits = state
        seen, seen_derived = met.real, met.imag  # one array, so that one kernel makes both
        left, index = needed - start.astype(np.float32), (generation << _INDEX_SHIFT) + start
        shares = zip(*(stream.block(index, _CHILDREN // 2) for stream in streams), strict=True)
        for offset, (share, which) in enumerate(shares):
            is_new = share * copies >= seen
            among, marked = (
                lax.select(is_new, parents - seen, seen),
                lax.select(is_new, derived - seen_derived, seen_derived),
            )
            hit = (which * among < marked) & (left > offset)
            seen, seen_derived, hits = seen + is_new, seen_derived + (is_new & hit), hits + hit
        return start + _CHILDREN // 2, lax.complex(seen, seen_derived), hits

    zero = jnp.zeros_like(children)
    hits = lax.while_loop(lambda state: state[0] < most, pick, (np.int32(0), lax.complex(zero, zero), zero))[2]
    return jnp.where(derived < parents, hits, children)
