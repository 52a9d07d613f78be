"""What any search for the maximum hands to ``fit``."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxsfs.inference.intervals import Interval
from jaxsfs.inference.terrain import Terrain


class Findings(NamedTuple):
    """The ``terrain``'s peak is the estimate, and ``errors`` are its Monte Carlo standard errors."""

    terrain: Terrain
    intervals: dict[str, Interval]
    errors: dict[str, float]
    settled: bool
    loglik: float = 0.0
    se: float = 0.0
    doubts: Sequence[str] = ()
