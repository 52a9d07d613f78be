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
from jaxsfs.likelihood.effort import ERROR_PER_LOCUS
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import GeneralEstimator, is_plain
from jaxsfs.likelihood.precision import Precision

if TYPE_CHECKING:
    from jaxsfs.inference.pooled import PoolTerrain

_USUAL_PASSES = 3
_GENERAL_ERROR_PER_LOCUS = 0.15  # the total's error cancels in comparisons, so it should not cost more than the search
_MOST_STRICTNESS = 16


def search_full(origin: Origin, intervals: bool) -> Findings:
    spectra, space = rows_of(origin.data), origin.space
    estimator: Estimator
    if is_plain(spectra, space.form):
        from jaxsfs.inference.box.search import search_box

        estimator = Estimator(spectra, origin.precision, _USUAL_PASSES)
        findings = search_box(spectra, space, estimator, origin.method, intervals)
    else:
        findings, estimator = _search_pool(origin, intervals)
    # Fresh particles, as the search favours a point where its own happen to run high.
    final = estimator.at(space.model(findings.terrain.peak))
    se = final.variance.item() ** 0.5
    return findings._replace(
        loglik=final.loglik.item(), se=se, doubts=error_doubts(estimator, se, final.locus_variance)
    )


def search_composite(origin: Origin, intervals: bool) -> Findings:
    from jaxsfs.inference.guess import search_widely

    space, field = origin.space, Field(rows_of(origin.data))
    terrain, ends, settled = CompositeTerrain(space, space.limits.mean(axis=1), field), Ends(), True
    for peak in search_widely(terrain.loglik, space, field.spectra, origin.method, origin.precision.generator()):
        terrain.peak = peak
        terrain.climb()
    for _ in range(5 * intervals):
        ends = find_ends(terrain, ends)
        if settled := terrain.highest_seen < terrain.height(terrain.peak) + 0.1:
            break
        terrain.climb()
    loglik = float(field.logliks(space.form, space.values(terrain.peak)).sum())
    return Findings(terrain, intervals_of(space, ends), dict.fromkeys(space.axes, 0.0), settled, loglik)


def pool_terrain(spectra: Spectra, space: Space, start: NDArray, precision: Precision) -> "PoolTerrain":
    from jaxsfs.inference.pooled import PoolTerrain
    from jaxsfs.likelihood.pool import Pool

    return PoolTerrain(space, start, Pool(GeneralEstimator(spectra, precision, _USUAL_PASSES, space.model(start))))


def _search_pool(origin: Origin, intervals: bool) -> tuple[Findings, Estimator]:
    from jaxsfs.inference.guess import rough_likelihood, search_widely

    spectra, (_, space, _, method, precision) = rows_of(origin.data), origin
    start = search_widely(rough_likelihood(spectra, space), space, spectra, method, precision.generator())[0]
    terrain = pool_terrain(spectra, space, start, precision)
    strictness = np.clip(ERROR_PER_LOCUS**2 * len(spectra) / (precision.error or np.inf) ** 2, 1, _MOST_STRICTNESS)
    ends, settled = terrain.settle(ends_too=intervals, strictness=strictness)
    final = terrain.pool.estimator
    final.error, final.passes = precision.error or _GENERAL_ERROR_PER_LOCUS * len(spectra) ** 0.5, 0
    errors = {name: terrain.error_of(name, ends) for name in space.axes if ends}
    return Findings(terrain, intervals_of(space, ends), errors, settled), final
