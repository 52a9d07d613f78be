"""A grid cut into tiles, each small enough to be served by the particles drawn at its middle."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.workers import with_progress
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.grid import Estimate, Grid
from jaxsfs.models.coordinates import to_coordinate
from jaxsfs.models.parameters import PARAMETERS

_MOST_POINTS = 2**15
_MOST_LOG_SPREAD = np.log(5)  # a corner keeps a fifth of the middle's effective sample size
# A pilot cannot show the trees that it never drew, so reach is limited even where its weights look even.
_MOST_REACH = 1.0


class Tile(NamedTuple):
    theta: slice
    growth: slice
    beta: slice


def cut(estimator: Estimator, grid: Grid, wanted: NDArray | None = None) -> list[Tile]:
    """Halve the grid until pilot runs pass. With a mask of ``wanted`` points, cover only those."""
    mask = np.ones(grid.shape, bool) if wanted is None else wanted
    tiles, pending = [], [Tile(*(slice(0, size) for size in grid.shape))] if len(estimator.sampled) else []
    while pending:
        tile = pending.pop()
        if not mask[tile].any():
            continue
        tile = _trimmed(tile, mask[tile])
        axis = _axis_to_halve(estimator, grid.take(*tile))
        if axis is None:
            tiles.append(tile)
            continue
        start, stop, name = tile[axis].start, tile[axis].stop, PARAMETERS[axis]
        middle = (start + stop) // 2
        pending += [tile._replace(**{name: half}) for half in (slice(start, middle), slice(middle, stop))]
    return tiles


def sample_tiles(
    estimator: Estimator, grid: Grid, tiles: list[Tile], error: float | None, label: str, times: int = 1
) -> Iterator[tuple[Tile, Estimate]]:
    """Yield each tile with the sampled loci's part there; see ``Estimator.sample``."""
    outer, inner = (None, label) if len(tiles) == 1 else (label, None)
    for tile in with_progress(tiles, len(tiles), estimator.label(outer)):
        yield tile, estimator.sample(grid.take(*tile), error, times=times, label=inner)


def _trimmed(tile: Tile, mask: NDArray) -> Tile:
    spans = []
    for axis, span in enumerate(tile):
        used = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        spans.append(slice(span.start + used[0], span.start + used[-1] + 1))
    return Tile(*spans)


def _axis_to_halve(estimator: Estimator, grid: Grid) -> int | None:
    if np.prod(grid.shape) > _MOST_POINTS:
        return int(np.argmax(grid.shape))
    frame = grid.take(*(np.array([0, size // 2, size - 1]) for size in grid.shape))
    axes = (frame.theta[:, 1], frame.growth, frame.beta)
    reach = [np.abs(np.diff(to_coordinate(name, axis))).max() for name, axis in zip(PARAMETERS, axes, strict=True)]
    if max(reach) > _MOST_REACH:
        return int(np.argmax(reach))
    if max(reach) == 0:
        return None
    spread = estimator.pilot(frame)
    if spread.max() <= _MOST_LOG_SPREAD:
        return None
    along = [np.ptp(spread, axis=axis).mean() for axis in range(3)]
    return int(np.argmax(np.where(np.array(reach) > 0, along, -1)))
