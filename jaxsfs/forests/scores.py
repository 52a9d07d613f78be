"""A target's values as normal scores, on which any prior looks alike and no estimate can leave its range."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

_KNOTS, _REACH = 4096, 4.5


@dataclass(frozen=True)
class Scale:
    """The values at evenly spaced scores."""

    knots: NDArray[np.float32]

    @classmethod
    def fit(cls, values: NDArray[np.floating]) -> "Scale":
        return cls(np.quantile(values, ndtr(np.linspace(-_REACH, _REACH, _KNOTS)), method="hazen").astype(np.float32))

    def values(self, scores: NDArray[np.floating]) -> NDArray[np.float32]:
        places = (scores + _REACH) * np.float32((_KNOTS - 1) / (2 * _REACH)) + 0.5
        return self.knots[np.clip(places, 0, _KNOTS - 1).astype(np.int32)]


def normal_scores(values: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float32]:
    """Equal values are put in a random order, so that whole numbers are no special case."""
    ranks = np.argsort(np.lexsort((random.random(len(values)), values)))
    return ndtri((ranks + 0.5) / len(values)).astype(np.float32)
