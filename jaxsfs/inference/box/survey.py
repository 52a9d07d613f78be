"""The log-likelihood at a box's nodes, as accurately as a fit needs it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jaxsfs.inference.box.patch import Patch, box_nodes
from jaxsfs.inference.results import DROP
from jaxsfs.inference.space import Space
from jaxsfs.inference.tiles import Tile, cut, each_tile
from jaxsfs.likelihood.effort import MANY_LOCI
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.grid import Estimate, highest
from jaxsfs.smc.particles import RUNS

_ERROR_AT_ENDS = 0.3  # of the drop from the peak to an interval's end; it moves the end by about 8%
# Where that is dear, cut the variance only this many times, or what these CPU seconds buy. The intervals then
# widen to cover the rest.
_LEAST_GAIN, _SPARE_SECONDS = 5, 30.0
# One tile's total cancels in every comparison, so where a bank of each locus takes long it may have a larger error.
_LONG_SECONDS, _LOOSER = 1.0, 3
_LEAST_SHARE = 0.25


def survey(estimator: Estimator, space: Space, box: NDArray) -> Patch:
    """Spend the least effort on a box that will have to move, and meet the target error on one that will stay."""
    grid = space.grid(box_nodes(box))
    estimator.route(grid)
    # With many loci the intervals lie well inside the box, and one tile's errors cancel between its points.
    known, tiles = (
        estimator.solve(grid)[0],
        cut(estimator, grid, loss=20 if estimator.sampled.sum() > MANY_LOCI else 5),
    )
    if not tiles:
        return Patch(box, known)
    tiles, shares = _overlapping(tiles, grid.shape)

    def patch_of(estimates: list[Estimate]) -> Patch:
        values, deviations = known.copy(), np.zeros((RUNS, *grid.shape))
        for tile, share, estimate in zip(tiles, shares, estimates, strict=True):
            values[tile] += share * estimate.loglik
            deviations[:, *tile] += share * estimate.deviations
        return Patch(box, values, deviations)

    def sketch(tile: Tile, rng: Generator, label: str | None) -> Estimate:
        return estimator.sample(grid.take(*tile), rng, 1, label)

    pilots = list(each_tile(estimator, sketch, tiles, "searching"))
    rough = patch_of(pilots)
    if rough.better_box(space.limits) is not None:
        return rough
    seconds = (estimator.layout.seconds + estimator.layout.weighing(grid.theta.size))[estimator.sampled].sum()
    affordable = max(_LEAST_GAIN, _SPARE_SECONDS / (len(tiles) * seconds))
    relaxed = len(tiles) == 1 and seconds > _LONG_SECONDS and estimator.precision.error is None
    target = estimator.error * (_LOOSER if relaxed else 1)
    gain = min((_error_at_ends(rough) / _ERROR_AT_ENDS) ** 2, affordable)

    def refine(job: tuple[Tile, NDArray, Estimate], rng: Generator, label: str | None) -> Estimate:
        tile, share, pilot = job
        gap = rough.values.max() - rough.values[tile].max()
        error, own_gain = target * (1 + gap), gain / max(gap / DROP, 1) ** 2
        error /= max(share[highest(pilot.loglik)], _LEAST_SHARE) ** 0.5  # blending averages the tiles' errors
        return estimator.refine(grid.take(*tile), rng, pilot, error, label, own_gain)

    return patch_of(list(each_tile(estimator, refine, list(zip(tiles, shares, pilots, strict=True)), "refining")))


def _overlapping(tiles: list[Tile], shape: tuple[int, ...]) -> tuple[list[Tile], list[NDArray]]:
    """Each tile with one more node on every side, and its share in each. A step between tiles would move the peak."""
    grown, weights, totals = [], [], np.zeros(shape)
    for tile in tiles:
        ramps = [
            np.convolve(np.isin(np.arange(size), np.arange(size)[span]), [1, 1, 1])[1:-1]
            for span, size in zip(tile, shape, strict=True)
        ]
        grown.append(Tile(*(slice(max(span.start - 1, 0), span.stop + 1) for span in tile)))
        weights.append(np.einsum("i,j,k->ijk", *ramps)[grown[-1]])
        totals[grown[-1]] += weights[-1]
    return grown, [weight / totals[tile] for tile, weight in zip(grown, weights, strict=True)]


def _error_at_ends(patch: Patch) -> float:
    """About the largest standard error of a drop of ``DROP`` from the peak. Its variance grows as the drop does."""
    assert patch.deviations is not None
    drops = patch.values.max() - patch.values
    contrasts = patch.deviations - patch.deviations.reshape(RUNS, -1)[:, drops.argmin(), None, None, None]
    variances = contrasts.var(axis=0, ddof=1) / RUNS * DROP / np.maximum(drops, DROP)
    return float(np.quantile(variances[drops < 4 * DROP], 0.9)) ** 0.5
