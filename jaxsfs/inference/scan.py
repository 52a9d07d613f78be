"""The log-likelihood on a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.special import xlogy

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.files import PathLike, require_writable
from jaxsfs._runtime.seeds import Seed
from jaxsfs._runtime.shards import Shard
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import Data, Unlinked, rows_of
from jaxsfs.inference.doubts import data_doubts, error_doubts
from jaxsfs.inference.linkage import choose_likelihood
from jaxsfs.inference.results import Scan
from jaxsfs.inference.scan_shards import Parts, Setting, write_part
from jaxsfs.inference.tiles import Tile, cut, each_tile
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import estimator_for
from jaxsfs.likelihood.grid import Estimate, Grid, highest
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models import PARAMETERS
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model, require_grid

_NEAR = 10.0  # log-likelihood units below the best point, within which the target error holds
_PRECISION: dict[str, Any] = {"sampler": None, "particles": None, "error": None, "seed": 0, "progress": False}
_TOO_STEEP = "Linked sites make a composite surface too steep to read intervals from; take those from fit."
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
    likelihood: str = "auto",
    sampler: str | None = None,
    particles: int | None = None,
    error: float | None = None,
    seed: Seed = 0,
    progress: bool = False,
    shards: Sequence[PathLike] = (),
) -> Scan:
    """Compute the total log-likelihood at every combination of the values, sharing particles between points.

    ``theta``, ``growth`` and ``beta`` are each a number or a sequence. The target ``error`` holds near the best
    point; elsewhere the effort is the least, and ``se`` says what it gave. See ``loglik`` for the other options.
    ``shards`` are all the files that ``scan_shard`` wrote for the same arguments. They stand for the first pass.
    The ``likelihood`` is chosen as in ``fit``, except that shards are of the full one.
    """
    parts = Parts(shards) if shards else None
    axes, places, grid = _grid(theta, growth, beta)
    base = Model(*_corner(grid), history, theta_shape, misorientation, beta_spread, epoch_betas)
    precision = Precision(sampler, particles, error, seed, progress)
    composite, notes = (False, []) if shards else choose_likelihood(spectra, likelihood, precision)
    if composite:
        loglik, se = _composite_surface(rows_of(spectra), grid, base), np.zeros(grid.shape)
        best, warnings = highest(loglik), [_TOO_STEEP] * isinstance(spectra, Spectra)
    else:
        passes = _Passes(spectra, base, precision, grid)
        loglik, se = passes.finish(parts)
        best = highest(loglik)
        warnings = [*data_doubts(rows_of(spectra)), *error_doubts(passes.estimator, se[best])]
    given, top = np.ix_(*places), (grid.model(best, base), float(loglik[best]), float(se[best]))
    remarks = [*warnings, *_edge_doubts(grid, best)], "composite" if composite else "full", notes
    return Scan(axes[0], axes[1], axes[2], loglik[given], se[given], *top, *remarks)


def scan_shard(
    spectra: Data, shard: str | tuple[int, int], out: PathLike, *, overwrite: bool = False, **options: Any
) -> None:
    """Do one share, such as ``"3/10"``, of the first pass of ``scan`` with these ``options``, into ``out``."""
    own, path = Shard.parse(shard), require_writable(out, overwrite=overwrite)
    grid = _grid(options.pop("theta"), options.pop("growth", 0.0), options.pop("beta", 0.0))[2]
    precision = Precision(*(options.pop(name, usual) for name, usual in _PRECISION.items()))
    if options.pop("likelihood", "auto") == "composite":
        raise InputError("a composite likelihood is quick, and has no shards")
    passes = _Passes(spectra, Model(*_corner(grid), **options), precision, grid)
    write_part(path, own, passes.setting, passes.first(own), overwrite=overwrite)


def _grid(*given: ArrayLike) -> tuple[list[NDArray], tuple[NDArray, ...], Grid]:
    """The axes as given, their places on the sorted ones, and the grid of those."""
    axes = [_axis(name, values) for name, values in zip(PARAMETERS, given, strict=True)]
    require_grid({name: (axis.min(), axis.max(), len(axis)) for name, axis in zip(PARAMETERS, axes, strict=True)})
    (thetas, growths, betas), places = zip(*(np.unique(axis, return_inverse=True) for axis in axes), strict=True)
    return axes, places, Grid(np.broadcast_to(thetas[:, None], (len(thetas), len(growths))), growths, betas)


def _corner(grid: Grid) -> tuple[float, float, float]:
    return grid.theta[0, 0], grid.growth[-1], grid.beta[0]


def _composite_surface(spectra: Spectra, grid: Grid, base: Model) -> NDArray:
    """Expected counts are in proportion to θ, so each growth and β is computed once, unless the SNPs were thinned."""
    field, loglik = Field(spectra), np.empty(grid.shape)
    pooled, constant = field.pooled(), None
    for j, k in np.ndindex(grid.shape[1:]):
        model = grid.model((0, j, k), base)
        if not (spectra.invariant_kept or spectra.thinned):
            field.match_lengths(model.form, model.values)
        first = field.means(model.form, model.values)
        for i, theta in enumerate(grid.theta[:, j]):
            values = model.values | {"theta": theta}
            means = field.means(model.form, values) if spectra.thinned else first * theta / model.theta
            loglik[i, j, k] = xlogy(pooled, means).sum() + field.log_quiet(means, values).sum()
        if constant is None:  # the terms that no parameter changes
            constant = field.logliks(model.form, model.values).sum() - loglik[0, j, k]
    return loglik + constant


class _Passes:
    """The first pass covers the whole grid with the least effort, and the second refines it near the best point."""

    def __init__(self, spectra: Data, base: Model, precision: Precision, grid: Grid) -> None:
        if isinstance(spectra, Unlinked):
            raise InputError("a scan of unlinked sites takes moments, so it has no shards")
        self.estimator, self.grid = estimator_for(spectra, base, precision, passes=1), grid
        self.estimator.portable = True
        self.estimator.route(grid)
        self.log_chances, self.chance_variance = self.estimator.conditioning(grid)
        self.tiles = cut(self.estimator, grid)
        self.rngs = self.estimator.rng.spawn(len(self.tiles))
        self.setting = Setting(spectra, base, precision, grid, self.tiles)

    def first(self, shard: Shard) -> NDArray:
        """The shard's exact log-likelihood, its sampled one, and that one's variance."""
        estimator, part = self.estimator, np.zeros((3, *self.grid.shape))
        loci = np.arange(len(estimator.spectra))
        part[0] = estimator.restricted(shard.owns(loci)).solve_loci(self.grid)

        def sketch(number: int, rng: Generator, label: str | None) -> Estimate:
            own = estimator.restricted(shard.owns(loci + number * len(loci)))
            return own.sample(self.grid.take(*self.tiles[number]), rng, 1, label)

        estimates = each_tile(estimator, sketch, range(len(self.tiles)), "scanning", self.rngs)
        for tile, estimate in zip(self.tiles, estimates, strict=True):
            part[1][tile], part[2][tile] = estimate.loglik, estimate.variance
        return part

    def finish(self, parts: Parts | None) -> tuple[NDArray, NDArray]:
        """The log-likelihood and its standard error, given the sum of all shards' first passes, if there are any."""
        estimator, grid = self.estimator, self.grid
        solved, sampled, variance = (
            self.first(Shard(1, 1)) if parts is None else parts.total(self.setting, self._agrees)
        )
        if parts is not None and not parts.are_current:  # another release may have left other loci to the solver
            exact = estimator.solve_loci(grid)
            solved, sampled = exact, solved + sampled - exact

        def total() -> tuple[NDArray, NDArray]:
            return solved - self.log_chances + sampled, np.sqrt(self.chance_variance + variance)

        def refine(tile: Tile, rng: Generator, label: str | None) -> Estimate:
            pilot = estimator.sample(grid.take(*tile), rng, _NEAR_BANKS, label)
            # Effort goes by the error at the highest point, but the target holds for all the near ones.
            leeway = (pilot.variance[highest(pilot.loglik)] + 1e-12) / (pilot.variance[near[tile]].max() + 1e-12)
            return estimator.refine(grid.take(*tile), rng, pilot, estimator.error * leeway**0.5, label)

        loglik, se = total()
        near = loglik + 3 * se >= (loglik - 3 * se).max() - _NEAR
        tiles = cut(estimator, grid, near) if estimator.precision.particles is None else []
        for tile, estimate in zip(tiles, each_tile(estimator, refine, tiles, "refining"), strict=True):
            sampled[tile], variance[tile] = estimate.loglik, estimate.variance
        return total()

    def _agrees(self, part: NDArray) -> bool:
        """Whether a first pass is within its errors of a fresh one at the grid's first, middle and last points."""
        if part.shape[1:] != self.grid.shape:
            return False
        for point in ((0, 0, 0), self.grid.middle, tuple(np.subtract(self.grid.shape, 1))):
            here = self.grid.take(*(np.array([index]) for index in point))
            gap, variance = part[0][point] + part[1][point] - self.estimator.solve_loci(here).item(), part[2][point]
            if self.estimator.sampled.any():
                fresh = self.estimator.sample(here, self.estimator.rng, 1, None)
                gap, variance = gap - fresh.loglik.item(), variance + fresh.variance.item()
            if abs(gap) > 6 * variance**0.5 + 1e-4:
                return False
        return True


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
