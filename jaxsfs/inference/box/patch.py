"""The log-likelihood over a box of coordinates, as a polynomial, and where that box should lie."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsfs.inference.results import DROP
from jaxsfs.likelihood.grid import highest
from jaxsfs.search import chebyshev
from jaxsfs.smc.particles import RUNS

_AIMED_DROP = 5.0  # a new box reaches this far down, so that the intervals stay inside when the surface shifts
_MOST_SLACK = 4.0  # a box that is wider than this many times its aim wastes its particles' reach
_FINE = 65
_MOST_MOVES = 20


def box_nodes(box: NDArray) -> list[NDArray]:
    """The coordinates to evaluate along each row (least, most) of ``box``: more of them in a wider box."""
    counts = [min(6 + round(1.5 * (high - low)), chebyshev.MOST_NODES) if high > low else 1 for low, high in box]
    return [ends.mean() + np.ptp(ends) / 2 * chebyshev.nodes(count) for ends, count in zip(box, counts, strict=True)]


@dataclass(frozen=True, eq=False)
class Patch:
    """``values`` at the ``box_nodes`` of ``box``, with their Monte Carlo ``deviations`` if any were sampled."""

    box: NDArray
    values: NDArray
    deviations: NDArray | None = None

    @cached_property
    def coefficients(self) -> NDArray:
        return chebyshev.interpolate(self.values - self.values.max())

    @cached_property
    def peak(self) -> NDArray:
        """About the highest point."""
        axes, heights = self.heights(self.region(DROP))
        return np.array([axis[index] for axis, index in zip(axes, highest(heights), strict=True)])

    @cached_property
    def noise(self) -> NDArray:
        """The coefficients of ``RUNS`` polynomials whose spread is this one's Monte Carlo error."""
        deviations = np.zeros((RUNS, *self.values.shape)) if self.deviations is None else self.deviations
        return np.array([chebyshev.interpolate(deviation / RUNS**0.5) for deviation in deviations])

    def drop_variance(self, point: NDArray) -> float:
        """The Monte Carlo variance of the drop from the peak to ``point``."""
        pair = self._scaled(list(np.stack([self.peak, point], axis=1)))
        heights = np.array([chebyshev.on_grid(coefficients, pair) for coefficients in self.noise])
        return float(np.var(heights[:, 0, 0, 0] - heights[:, 1, 1, 1], ddof=1))

    def at(self, point: NDArray) -> float:
        """The polynomial, less the highest of its ``values``."""
        return chebyshev.on_grid(self.coefficients, self._scaled(list(point[:, None]))).item()

    def coordinates(self, point: NDArray) -> NDArray:
        """From the cube [-1, 1]³ to the box."""
        return self.box[:, 0] + (point + 1) / 2 * np.ptp(self.box, axis=1)

    def heights(self, box: NDArray) -> tuple[list[NDArray], NDArray]:
        """A fine grid over part of the box, and the polynomial there less its highest value."""
        axes = [np.linspace(low, high, _FINE if high > low else 1) for low, high in box]
        heights = chebyshev.on_grid(self.coefficients, self._scaled(axes))
        return axes, heights - heights.max()

    def region(self, drop: float) -> NDArray:
        """A box just around the points within ``drop`` of the highest."""
        axes, heights = self.heights(self.box)
        ends = []
        for axis, points in enumerate(axes):
            inside = np.flatnonzero(heights.max(axis=tuple({0, 1, 2} - {axis})) >= -drop)
            ends.append(points[[max(inside[0] - 1, 0), min(inside[-1] + 1, len(points) - 1)]])
        return np.array(ends)

    def is_open(self, limits: NDArray) -> bool:
        """Whether an interval runs out of the box."""
        return bool(self._open_ends(limits).any())

    def _scaled(self, axes: list[NDArray]) -> list[NDArray]:
        return [2 * (axis - low) / (high - low or 1) - 1 for axis, (low, high) in zip(axes, self.box, strict=True)]

    def _open_ends(self, limits: NDArray) -> NDArray:
        return (self.region(DROP) == self.box) & (np.abs(self.box - limits) > 1e-9)

    def better_box(self, limits: NDArray) -> NDArray | None:
        """Where to look next, or None if this box holds the intervals and is not much wider than they are."""
        aim, widths = self.region(_AIMED_DROP), np.ptp(self.box, axis=1)
        open_ends = self._open_ends(limits)
        if not open_ends.any():
            return aim if (widths > _MOST_SLACK * np.ptp(aim, axis=1)).any() else None
        # The other axes keep their size until the peak is inside, since moving along one shifts them all.
        middles, halves = aim.mean(axis=1, keepdims=True), widths[:, None] / 2
        kept = np.where(open_ends.any(axis=1, keepdims=True), aim + [-0.25, 0.25] * halves, middles + [-1, 1] * halves)
        grown = np.where(open_ends, self.box + [-3, 3] * halves, kept)
        return np.clip(grown, limits[:, :1], limits[:, 1:])


def enclose(evaluate: Callable[[NDArray], Patch], box: NDArray, limits: NDArray) -> Patch:
    """Move and resize the box until it suits the surface. The last patch is returned even if it does not."""
    for _ in range(_MOST_MOVES):
        patch = evaluate(box)
        better = patch.better_box(limits)
        if better is None:
            break
        box = better
    return patch
