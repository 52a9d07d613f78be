"""The search for the maximum and its intervals that suits each likelihood."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.composite import CompositeTerrain
from jaxsfs.inference.doubts import error_doubts
from jaxsfs.inference.findings import Findings
from jaxsfs.inference.fitted import Origin
from jaxsfs.inference.intervals import Ends, find_ends, intervals_of
from jaxsfs.inference.space import Space
from jaxsfs.inference.terrain import Terrain
from jaxsfs.likelihood.effort import ERROR_PER_LOCUS
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import GeneralEstimator, estimator_for, is_plain
from jaxsfs.likelihood.grid import Estimate
from jaxsfs.likelihood.precision import Precision
from jaxsfs.likelihood.shapes import PATH_SITES

if TYPE_CHECKING:
    from jaxsfs.inference.pooled import PoolTerrain

_USUAL_PASSES = 3
_GENERAL_ERROR_PER_LOCUS = 0.15  # the total's error cancels in comparisons, so it should not cost more than the search
_MOST_STRICTNESS = 16
_FEW_LOCI, _LARGE_N = 3, 200


class ExactTerrain(Terrain):
    def __init__(self, space: Space, start: NDArray, estimator: Estimator) -> None:
        super().__init__(space, start)
        self.estimator = estimator

    def _measure(self, point: NDArray) -> tuple[float, NDArray]:
        def height(moved: NDArray) -> float:
            model = self.space.model(moved)
            return self.estimator.at(model).loglik.item() - model.form.family.penalty(model.values)

        return (here := height(point)), self.slope_of(height, point, 1e-4, here)


def search_full(origin: Origin, intervals: bool) -> Findings:
    spectra, space = rows_of(origin.data), origin.space
    estimator: Estimator
    final = None
    if not space.axes:
        estimator = estimator_for(spectra, space.model(space.limits[:, 0]), origin.precision, 0)
        findings = Findings(Terrain(space, space.limits[:, 0]), {}, {}, True)
    elif is_plain(spectra, space.form) and not _is_few_and_large(spectra):
        from jaxsfs.inference.box.search import search_box

        estimator = Estimator(spectra, origin.precision, _USUAL_PASSES)
        findings = search_box(spectra, space, estimator, origin.method, intervals)
    elif origin.precision.sampler == "exact":
        start = _first_guess(origin)
        estimator = estimator_for(spectra, space.model(start), origin.precision, 0)
        findings = _search_smooth(ExactTerrain(space, start, estimator), intervals)
    else:
        findings, estimator, final = _search_pool(origin, intervals)
    final = final or estimator.at(space.model(findings.terrain.peak))
    se = final.variance.item() ** 0.5
    return findings._replace(
        loglik=final.loglik.item(), se=se, doubts=error_doubts(estimator, se, final.locus_variance)
    )


def search_composite(origin: Origin, intervals: bool) -> Findings:
    from jaxsfs.inference.guess import search_widely

    space, field = origin.space, Field(rows_of(origin.data))
    terrain = CompositeTerrain(space, space.limits.mean(axis=1), origin.data, field)
    rng = origin.precision.generator()
    starts = search_widely(terrain.loglik, space, field.spectra, origin.method, rng) if space.axes else []
    if starts:
        # Fixed after a first fit, so that how loci differ, which recombination changes, does not steer the history.
        field.follow(space.model(starts[0]))
    for start in starts:
        terrain.peak = start
        terrain.climb()
    terrain.balance()
    findings = _search_smooth(terrain, intervals)
    return findings._replace(loglik=float(field.logliks(space.form, space.values(terrain.peak)).sum()))


def pool_terrain(spectra: Spectra, space: Space, start: NDArray, precision: Precision) -> "PoolTerrain":
    from jaxsfs.inference.pooled import PoolTerrain
    from jaxsfs.likelihood.pool import Pool

    return PoolTerrain(space, start, Pool(GeneralEstimator(spectra, precision, _USUAL_PASSES, space.model(start))))


def _is_few_and_large(spectra: Spectra) -> bool:
    """Their intervals are wide and their particles reach little of β, so a box would need very many tiles."""
    return len(spectra) <= _FEW_LOCI and spectra.n.max() >= _LARGE_N and spectra.counts.sum(axis=1).max() > PATH_SITES


def _search_smooth(terrain: Terrain, intervals: bool) -> Findings:
    """Of a surface without Monte Carlo error, from its ``peak`` so far."""
    ends, settled = Ends(), True
    if not terrain.space.axes:
        return Findings(terrain, {}, {}, settled)
    terrain.climb()
    for _ in range(5 * intervals):
        ends = find_ends(terrain, ends)
        if settled := terrain.highest_seen < terrain.height(terrain.peak) + 0.1:
            break
        terrain.climb()
    return Findings(terrain, intervals_of(terrain.space, ends), dict.fromkeys(terrain.space.axes, 0.0), settled)


def _first_guess(origin: Origin) -> NDArray:
    from jaxsfs.inference.guess import rough_likelihood, search_widely

    spectra, (_, space, _, method, precision) = rows_of(origin.data), origin
    return search_widely(rough_likelihood(spectra, space), space, spectra, method, precision.generator())[0]


def _search_pool(origin: Origin, intervals: bool) -> tuple[Findings, Estimator, Estimate | None]:
    """The last result is the likelihood at the peak, if the search's own particles give it well enough."""
    from jaxsfs.inference.pooled import NOISE_AT_ENDS

    spectra, space, precision = rows_of(origin.data), origin.space, origin.precision
    terrain = pool_terrain(spectra, space, _first_guess(origin), precision)
    strictness = np.clip(ERROR_PER_LOCUS**2 * len(spectra) / (precision.error or np.inf) ** 2, 1, _MOST_STRICTNESS)
    ends, settled = terrain.settle(ends_too=intervals, strictness=strictness)
    estimator, final = terrain.pool.estimator, terrain.pool.estimate(space.model(terrain.peak))
    estimator.error, estimator.passes = precision.error or _GENERAL_ERROR_PER_LOCUS * len(spectra) ** 0.5, 0
    # A search favours points where its particles run high, but by under 0.03 a parameter once the ends are quiet.
    trusted = bool(ends) and terrain.worst_noise(ends) <= NOISE_AT_ENDS and final.variance.item() <= estimator.error**2
    errors = {name: terrain.error_of(name, ends) for name in space.axes if ends}
    return Findings(terrain, intervals_of(space, ends), errors, settled), estimator, final if trusted else None
