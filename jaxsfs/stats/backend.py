"""What differs between NumPy, for observed data in double precision, and JAX, for batches of simulated ones."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxsfs.models.arrays import Array


class Backend:
    """NumPy's. Statistics are written once, against this."""

    xp: Any = np
    real: Any = np.float64

    def repeat[State](self, count: Array, body: Callable[[Array, State], State], state: State) -> State:
        for index in range(count):
            state = body(index, state)
        return state

    def histogram(self, cells: Array, size: int) -> Array:
        """How often each cell below ``size`` is named. The cell ``size`` is for what does not count."""
        return np.bincount(cells.ravel(), minlength=size + 1)[:size].astype(self.real)

    def stored[State](self, arrays: State) -> State:
        return arrays

    def ratio(self, top: Array, bottom: Array) -> Array:
        """0 where there is nothing to divide by."""
        return self.xp.where(bottom > 0, top / self.xp.where(bottom > 0, bottom, 1), 0)


class JaxBackend(Backend):
    def __init__(self) -> None:
        import jax

        from jaxsfs._runtime.compiling import stored

        self.xp, self.real, self._loop, self._stored = jax.numpy, np.float32, jax.lax.fori_loop, stored

    def repeat[State](self, count: Array, body: Callable[[Array, State], State], state: State) -> State:
        return self._loop(0, count, body, state)

    def histogram(self, cells: Array, size: int) -> Array:
        counts = self.xp.zeros(size, self.real)
        return counts.at[self.stored(cells.ravel())].add(1, mode="drop", wrap_negative_indices=False)

    def stored[State](self, arrays: State) -> State:
        return self._stored(arrays)
