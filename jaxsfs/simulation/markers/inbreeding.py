"""Inbred individuals: at each locus, with chance F, their second gene copy is their first again."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs._runtime.seeds import key_of, seed_words
from jaxsfs.data.panels import Panel
from jaxsfs.simulation.markers.simulator import Batch

_LENGTHS, _SITES = 104, 105  # random streams, after the simulator's


class Inbreeding:
    """Each sample's coefficient, for the panels of microsatellites and of sequences. Either may be None."""

    def __init__(self, panels: Sequence[Panel | None], coefficients: Sequence[float], seed: int) -> None:
        self._words = seed_words(seed)
        self._chances = [
            panel and np.float32(coefficients) @ panel.members * (panel.whole & (panel.side == 1)) for panel in panels
        ]

    def __call__(self, first: int, batch: Batch) -> Batch:
        """The same records, numbered from ``first``."""
        offsets, planes = _inbred(self._words, np.uint32(first), batch.offsets, batch.planes, *self._chances)
        return batch._replace(offsets=offsets, planes=planes)


@wide_jit
def _inbred(
    words: Array, first: Array, offsets: Array | None, planes: Array | None, of_lengths: Array, of_sites: Array
) -> tuple[Array | None, Array | None]:
    def doubled(records: int, chances: Array, stream: int) -> Array:
        keys = jax.vmap(subkey, (None, 0))(subkey(key_of(words), stream), first + jnp.arange(records, dtype=np.uint32))
        return jax.vmap(lambda key: uniform(key, chances.shape, np.float32))(keys) < chances

    if offsets is not None:
        offsets = jnp.where(doubled(len(offsets), of_lengths, _LENGTHS), jnp.roll(offsets, 1, -1), offsets)
    if planes is not None:
        firsts = jnp.roll(planes, 1, -1)
        known = planes[..., 2:, :] & firsts[..., 2:, :]  # unknown bases stay where the data have them
        copied = firsts & known | planes & ~known
        planes = jnp.where(doubled(len(planes), of_sites, _SITES)[:, :, None, None], copied, planes)
    return offsets, planes
