"""Formulas that serve NumPy and JAX alike."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

# A NumPy array, or a JAX one when the formula is given ``xp=jax.numpy``. One formula thus serves both the
# compiled samplers and the exact solver, which must start without compiling.
Array = Any


def loop(step: Callable[[Array, Array], tuple[Array, Array]], state: Array, items: Array, xp: ModuleType) -> Array:
    """The stacked outputs of ``lax.scan``, or of the same loop in Python."""
    if xp is not np:
        from jax import lax

        return lax.scan(step, state, items)[1]
    outputs = []
    for item in items.tolist():
        state, output = step(state, item)
        outputs.append(output)
    return np.array(outputs)
