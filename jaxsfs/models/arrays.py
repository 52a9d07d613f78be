"""The type of values that model formulas accept."""

from typing import Any

# A NumPy array, or a JAX one when the formula is given ``xp=jax.numpy``. One formula thus serves both the
# compiled samplers and the exact solver, which must start without compiling.
Array = Any
