"""How growth shortens a genealogy, which ties the estimates of θ and growth together."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.models.growth import Growth


def typical_durations(n: int, growth: NDArray) -> NDArray:
    """[growth, epoch - 2]: the durations if every epoch took its mean intensity. Exact means at g = 0."""
    ends = Growth(growth[:, None]).time_at(2 / np.arange(1, n + 1) - 2 / n)
    return ends[:, :-1] - ends[:, 1:]


def log_shortening(n: int, growth: NDArray) -> NDArray:
    """About log(total branch length at constant size / that with growth): the ridge of θ against growth."""
    lengths = typical_durations(n, np.append(growth, 0)) @ np.arange(2, n + 1)
    return np.log(lengths[-1] / lengths[:-1])
