"""The log-likelihood at a box's nodes, as accurately as a fit needs it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs.inference.patch import Patch, box_nodes
from jaxsfs.inference.space import Space
from jaxsfs.inference.tiles import Tile, cut, each_tile
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.grid import RUNS, Estimate

_ERROR_BETWEEN_TILES = 0.25  # one tile's error cancels between its points, but not against another tile's


def survey(estimator: Estimator, space: Space, box: NDArray) -> Patch:
    """Spend the least effort on a box that will have to move, and meet the target error on one that will stay."""
    grid = space.grid(box_nodes(box))
    estimator.route(grid)
    known, tiles = estimator.solve(grid), cut(estimator, grid)
    if not tiles:
        return Patch(box, known)

    def patch_of(estimates: list[Estimate]) -> Patch:
        values, variance, deviations = known.copy(), np.zeros(grid.shape), np.zeros((RUNS, *grid.shape))
        for tile, estimate in zip(tiles, estimates, strict=True):
            values[tile] += estimate.loglik
            variance[tile], deviations[:, *tile] = estimate.variance, estimate.deviations
        return Patch(box, values, variance, deviations)

    def sketch(tile: Tile, rng: Generator, label: str | None) -> Estimate:
        return estimator.sample(grid.take(*tile), rng, 1, label)

    pilots = list(each_tile(estimator, sketch, tiles, "searching"))
    rough = patch_of(pilots)
    if rough.better_box(space.limits) is not None:
        return rough
    error = estimator.error if len(tiles) == 1 else min(estimator.error, _ERROR_BETWEEN_TILES)

    def refine(job: tuple[Tile, Estimate], rng: Generator, label: str | None) -> Estimate:
        tile, pilot = job
        gap = rough.values.max() - rough.values[tile].max()
        return estimator.refine(grid.take(*tile), rng, pilot, error * (1 + gap), label)

    return patch_of(list(each_tile(estimator, refine, list(zip(tiles, pilots, strict=True)), "refining")))
