"""The maximum of a patch, by gradient search or differential evolution."""

from functools import partial

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import compiled, full_precision
from jaxsfs._runtime.seeds import key_of
from jaxsfs.inference.box.patch import Patch
from jaxsfs.search import chebyshev
from jaxsfs.search.evolution import evolve

_STARTS = 4
_ON_FACE = 1 - 1e-4


def summits(patch: Patch, method: str, rng: np.random.Generator) -> NDArray:
    """The maximum's coordinates, then those of the surfaces that differ from it by its Monte Carlo error."""
    surfaces = np.array([patch.coefficients, *(patch.coefficients + patch.noise)])
    best = np.unravel_index(np.resize(np.argsort(-patch.values.ravel())[:_STARTS], _STARTS), patch.values.shape)
    starts = np.transpose([chebyshev.nodes(size)[i] for size, i in zip(patch.values.shape, best, strict=True)])
    with full_precision():
        points = np.asarray(_search(surfaces, starts, rng.integers(2**32, size=2, dtype=np.uint32), method))
    return patch.coordinates(np.where(np.abs(points) > _ON_FACE, np.sign(points), points))


@partial(compiled, static_argnames="method")
def _search(surfaces: Array, starts: Array, words: Array, method: str) -> Array:
    def search(coefficients: Array) -> Array:
        function = partial(chebyshev.at_point, coefficients)
        if method == "de":
            return evolve(function, key_of(words), starts.shape[1])
        from jaxsfs.search.gradient import ascend  # optax is slow to import

        return ascend(function, starts)

    return jax.vmap(search)(surfaces)
