"""The log-likelihood on a grid."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.unlinked import Data, Unlinked
from jaxsfs.inference.doubts import data_doubts, error_doubts
from jaxsfs.inference.results import Scan
from jaxsfs.inference.tiles import Tile, cut, each_tile
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import estimator_for
from jaxsfs.likelihood.grid import Estimate, Grid, highest
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models import PARAMETERS
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model, require_grid

_NEAR = 10.0  # log-likelihood units below the best point, within which the target error holds
_NEAR_BANKS = 3  # makes up for the uneven weights away from a tile's middle


def scan(
    spectra: Data,
    *,
    theta: ArrayLike,
    growth: ArrayLike = 0.0,
    beta: ArrayLike = 0.0,
    history: History | None = None,
    theta_shape: float | None = None,
    misorientation: float | None = None,
    beta_spread: float | None = None,
    epoch_betas: Sequence[float] = (),
    sampler: str | None = None,
    particles: int | None = None,
    error: float | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Scan:
    """Compute the total log-likelihood at every combination of the values, sharing particles between points.

    ``theta``, ``growth`` and ``beta`` are each a number or a sequence. The target ``error`` holds near the best
    point; elsewhere the effort is the least, and ``se`` says what it gave. See ``loglik`` for the other options.
    """
    axes = [_axis(name, values) for name, values in zip(PARAMETERS, (theta, growth, beta), strict=True)]
    require_grid({name: (axis.min(), axis.max(), len(axis)) for name, axis in zip(PARAMETERS, axes, strict=True)})
    (thetas, growths, betas), places = zip(*(np.unique(axis, return_inverse=True) for axis in axes), strict=True)
    grid = Grid(np.broadcast_to(thetas[:, None], (len(thetas), len(growths))), growths, betas)
    base = Model(thetas[0], growths[-1], betas[0], history, theta_shape, misorientation, beta_spread, epoch_betas)
    precision = Precision(sampler, particles, error, seed, progress)
    if isinstance(spectra, Unlinked):
        loglik, se = _poisson_surface(Field(spectra.as_row()), grid, base), np.zeros(grid.shape)
        best, warnings = highest(loglik), []
    else:
        estimator = estimator_for(spectra, base, precision, passes=1)
        loglik, se = _sampled_surface(estimator, grid)
        best = highest(loglik)
        warnings = [*data_doubts(spectra), *error_doubts(estimator, se[best])]
    given, top = np.ix_(*places), (grid.model(best, base), float(loglik[best]), float(se[best]))
    return Scan(axes[0], axes[1], axes[2], loglik[given], se[given], *top, [*warnings, *_edge_doubts(grid, best)])


def _poisson_surface(field: Field, grid: Grid, base: Model) -> NDArray:
    """Expected counts are in proportion to θ, so each growth and β is computed once."""
    loglik, sites = np.empty(grid.shape), field.spectra.counts.sum()
    for j, k in np.ndindex(grid.shape[1:]):
        model = grid.model((0, j, k), base)
        ratios, expected = grid.theta[:, j] / model.theta, field.means(model.form, model.values).sum()
        loglik[:, j, k] = field.logliks(model.form, model.values) + sites * np.log(ratios) - expected * (ratios - 1)
    return loglik


def _sampled_surface(estimator: Estimator, grid: Grid) -> tuple[NDArray, NDArray]:
    estimator.route(grid)
    known, variance = estimator.solve(grid)
    loglik, se = known.copy(), np.sqrt(variance)

    def sketch(tile: Tile, rng: Generator, label: str | None) -> Estimate:
        return estimator.sample(grid.take(*tile), rng, 1, label)

    def refine(tile: Tile, rng: Generator, label: str | None) -> Estimate:
        pilot = estimator.sample(grid.take(*tile), rng, _NEAR_BANKS, label)
        # Effort goes by the error at the highest point, but the target holds for all the near ones.
        leeway = (pilot.variance[highest(pilot.loglik)] + 1e-12) / (pilot.variance[near[tile]].max() + 1e-12)
        return estimator.refine(grid.take(*tile), rng, pilot, estimator.error * leeway**0.5, label)

    def fill(work: Callable[..., Estimate], wanted: NDArray | None, label: str) -> None:
        tiles = cut(estimator, grid, wanted)
        for tile, estimate in zip(tiles, each_tile(estimator, work, tiles, label), strict=True):
            loglik[tile], se[tile] = known[tile] + estimate.loglik, np.sqrt(variance[tile] + estimate.variance)

    fill(sketch, None, "scanning")
    near = loglik + 3 * se >= (loglik - 3 * se).max() - _NEAR
    if estimator.precision.particles is None:
        fill(refine, near, "refining")
    return loglik, se


def _axis(name: str, values: ArrayLike) -> NDArray:
    axis = np.atleast_1d(values)
    if axis.ndim != 1 or not axis.size or axis.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a number or a sequence of numbers")
    return axis.astype(float)


def _edge_doubts(grid: Grid, best: tuple[int, ...]) -> list[str]:
    model = grid.model(best)
    return [
        f"The best point lies on the edge of the grid, at {name} = {getattr(model, name):g}; "
        "the maximum may be beyond it."
        for name, index, size in zip(PARAMETERS, best, grid.shape, strict=True)
        if size > 1 and index in (0, size - 1) and (name, model.growth) != ("growth", 0)
    ]
