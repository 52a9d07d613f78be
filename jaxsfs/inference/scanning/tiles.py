"""A grid cut into tiles, each small enough to be served by the particles drawn at its middle."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs._runtime.cluster import current_cluster
from jaxsfs._runtime.workers import core_count, stream_jobs, with_progress
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.grid import Grid
from jaxsfs.models import PARAMETERS
from jaxsfs.models.parameters import Form

_MOST_POINTS = 2**15
_MOST_THREADS = 256
# A pilot cannot show the trees that it never drew, so reach is limited even where its weights look even.
_MOST_REACH = np.array([1.5, 2.0, 1.0])


class Tile(NamedTuple):
    theta: slice
    growth: slice
    beta: slice


def cut(estimator: Estimator, grid: Grid, wanted: NDArray | None = None, loss: float = 5.0) -> list[Tile]:
    """Halve the grid until pilot runs pass. With a mask of ``wanted`` points, cover only those.

    A tile passes if the effective sample size at its middle is at most ``loss`` times that at any corner.
    """
    mask = np.ones(grid.shape, bool) if wanted is None else wanted
    tiles: list[Tile] = []
    pending = [Tile(*(slice(0, size) for size in grid.shape))] if estimator.sampled.any() else []

    def judge(tile: Tile, rng: Generator, _: str | None) -> int | None:
        return _axis_to_halve(estimator, grid.take(*tile), loss, rng)

    while level := [_trimmed(tile, mask[tile]) for tile in pending if mask[tile].any()]:
        pending = []
        for tile, axis in zip(level, each_tile(estimator, judge, level, "placing driving values"), strict=True):
            if axis is None:
                tiles.append(tile)
                continue
            start, stop = tile[axis].start, tile[axis].stop
            halves = slice(start, (start + stop) // 2), slice((start + stop) // 2, stop)
            pending += [tile._replace(**{PARAMETERS[axis]: half}) for half in halves]
    return tiles


def each_tile[Job, Result](
    estimator: Estimator,
    work: Callable[[Job, Generator, str | None], Result],
    jobs: Sequence[Job],
    label: str,
    rngs: Sequence[Generator] = (),
) -> Iterator[Result]:
    """Call ``work`` with each job, its own generator and a bar's label, side by side if the loci are too few."""
    outer, inner = (None, label) if len(jobs) == 1 else (label, None)
    seeded = list(zip(jobs, rngs or estimator.rng.spawn(len(jobs)), strict=True))
    # Tiles on a cluster only wait here, and enough of them must overlap to hide each one's last tasks.
    cluster, loci = current_cluster(), max(int(estimator.sampled.sum()), 1)
    threads = min(4 * cluster.threads() // loci + 2, _MOST_THREADS) if cluster else -(-core_count() // loci)
    results = stream_jobs(lambda job: work(*job, inner), seeded, threads=threads)
    return with_progress(results, len(jobs), estimator.precision.label(outer))


def _trimmed(tile: Tile, mask: NDArray) -> Tile:
    spans = []
    for axis, span in enumerate(tile):
        used = np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis})))
        spans.append(slice(span.start + used[0], span.start + used[-1] + 1))
    return Tile(*spans)


def _axis_to_halve(estimator: Estimator, grid: Grid, loss: float, rng: Generator) -> int | None:
    if np.prod(grid.shape) > _MOST_POINTS:
        return int(np.argmax(grid.shape))
    frame = grid.take(*(np.array([0, size // 2, size - 1]) for size in grid.shape))
    axes = zip(PARAMETERS, (frame.theta[:, 1], frame.growth, frame.beta), strict=True)
    reach = (
        np.abs(np.diff([Form().parameters[name].kind.forward(axis) for name, axis in axes])).max(axis=1) / _MOST_REACH
    )
    if reach.max() > 1:
        return int(reach.argmax())
    if not reach.any():
        return None
    unevenness = estimator.unevenness(frame, rng)
    if unevenness.max() <= np.log(loss):
        return None
    return int(np.where(reach > 0, [np.ptp(unevenness, axis=axis).mean() for axis in range(3)], -1).argmax())
