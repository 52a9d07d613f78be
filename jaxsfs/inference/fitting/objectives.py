"""The objective that suits each likelihood, started near its highest peak."""

from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import rows_of
from jaxsfs.inference.fitting.composite import CompositeObjective
from jaxsfs.inference.fitting.fitted import Origin
from jaxsfs.inference.fitting.full import FullObjective
from jaxsfs.inference.fitting.objective import Objective
from jaxsfs.likelihood.estimator import PASSES_IN_A_FIT, Estimator
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import estimator_for, is_plain
from jaxsfs.smc.particles import PATH_SITES

_FEW_LOCI, _LARGE_N = 3, 200


def objective_for(origin: Origin) -> Objective:
    """Imports wait until they are needed, as a composite or exact fit can finish before JAX would have loaded."""
    spectra, (_, space, composite, method, precision) = rows_of(origin.data), origin
    if composite:
        return _composite(origin)
    start = space.limits[:, 0]
    if space.axes and is_plain(spectra, space.form) and not _is_few_and_large(spectra):
        from jaxsfs.inference.fitting.interpolated.objective import InterpolatedObjective

        return InterpolatedObjective(spectra, space, Estimator(spectra, precision, PASSES_IN_A_FIT), method)
    if space.axes:
        from jaxsfs.inference.fitting.start import rough_likelihood, search_widely

        start = search_widely(rough_likelihood(spectra, space), space, spectra, method, precision.generator())[0]
    if precision.sampler == "exact" or not space.axes:
        return FullObjective(space, start, estimator_for(spectra, space.model(start), precision, 0))
    from jaxsfs.inference.fitting.pooled import PooledObjective

    return PooledObjective.of(spectra, space, start, precision)


def _composite(origin: Origin) -> CompositeObjective:
    from jaxsfs.inference.fitting.start import search_widely

    space, field = origin.space, Field(rows_of(origin.data))
    objective = CompositeObjective(space, space.limits.mean(axis=1), origin.data, field)
    rng = origin.precision.generator()
    starts = search_widely(objective.loglik, space, field.spectra, origin.method, rng) if space.axes else []
    if starts:
        # Fixed after a first fit, so that how loci differ, which recombination changes, does not steer the history.
        field.follow(space.model(starts[0]))
    for start in starts:
        objective.peak = start
        objective.climb()
    objective.balance()
    return objective


def _is_few_and_large(spectra: Spectra) -> bool:
    """Their intervals are wide and their particles reach little of β, so a box would need very many tiles."""
    return len(spectra) <= _FEW_LOCI and spectra.n.max() >= _LARGE_N and spectra.counts.sum(axis=1).max() > PATH_SITES
