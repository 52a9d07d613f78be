"""The parameter values at which loci are solved."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.histories import History


class Points(NamedTuple):
    """Pairs of μ = θ / 2 and growth, each of shape (pairs,), crossed with every ``beta``.

    A piecewise ``history`` takes the place of growth.
    """

    mu: NDArray
    growth: NDArray
    beta: NDArray
    history: History | None = None

    def scaled(self, log_scales: NDArray) -> tuple[NDArray, NDArray]:
        """μ and growth for each pair at each scale, flattened in that order."""
        return (self.mu[:, None] * np.exp(log_scales)).ravel(), np.repeat(self.growth, len(log_scales))
