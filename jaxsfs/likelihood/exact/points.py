"""The parameter values at which loci are solved."""

from typing import NamedTuple

from numpy.typing import NDArray


class Points(NamedTuple):
    """Pairs of μ = θ / 2 and growth, each of shape (pairs,), crossed with every ``beta``."""

    mu: NDArray
    growth: NDArray
    beta: NDArray
