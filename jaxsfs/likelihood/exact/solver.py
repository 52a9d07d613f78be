"""Exact log-likelihoods and their cost, each locus by the route that suits it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.exact.few import FewLoci, few_seconds
from jaxsfs.likelihood.exact.lattice import Lattices, lattices_of
from jaxsfs.likelihood.exact.partitions import MAX_LEAVES
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.likelihood.exact.rare import RareLoci
from jaxsfs.likelihood.exact.swept import MAX_BYTES, MAX_SECONDS, SweptLoci
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.families import Exponential, Pieced
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model

_Route = tuple[NDArray, RareLoci | FewLoci | SweptLoci]


def solvable(spectra: Spectra, model: Model) -> bool:
    """Whether the solver has this form of model, whatever the size of the loci."""
    form = model.form
    return isinstance(form.family, Exponential | Pieced) and not (form.extras or form.epoch_betas or spectra.omitted)


def require_solvable(spectra: Spectra, model: Model) -> None:
    if not solvable(spectra, model):
        raise InputError(
            "the exact solver takes growth, bottlenecks and piecewise sizes, with one beta, a known theta for each"
            " locus and no flaw in the data; use the filter sampler"
        )


def exact_logliks(spectra: Spectra, model: Model, scales: NDArray) -> NDArray:
    """Return each locus's log-likelihood.

    Parameters
    ----------
    spectra
        Loci of any mix of sample sizes and folding.
    model
        The point (θ, g, β), or one with a bottleneck or a piecewise history.
    scales
        Shape (loci,). Each locus's θ over the model's.

    Raises
    ------
    InputError
        If a locus is past the size limit, before any is solved.
    """
    require_solvable(spectra, model)
    logliks = np.empty(len(spectra))
    for loci, route in _checked_routes(spectra, scales, _points(model.theta, model.growth, model.beta, model.history)):
        logliks[loci] = route.logliks()
    return logliks


def exact_grid(
    spectra: Spectra,
    scales: NDArray,
    weights: NDArray,
    theta: ArrayLike,
    growth: ArrayLike,
    beta: ArrayLike,
    history: History | None = None,
) -> NDArray:
    """Return the weighted total log-likelihood, of shape (pairs, betas).

    Parameters
    ----------
    spectra, scales
        As for ``exact_logliks``, whose size limit applies.
    weights
        Shape (loci,). How often each locus counts.
    theta, growth
        Shape (pairs,).
    beta
        Shape (betas,). Every pair is crossed with each.
    history
        In place of growth.
    """
    points = _points(theta, growth, beta, history)
    totals = np.zeros((len(points.mu), len(points.beta)))
    for loci, route in _checked_routes(spectra, scales, points):
        totals += route.totals(weights[loci])
    return totals


def exact_seconds(spectra: Spectra, model: Model, scales: NDArray) -> NDArray:
    """Estimate each locus's share of the CPU time of ``exact_logliks``; inf past the size limit."""
    return exact_grid_seconds(spectra, scales, model.theta, model.growth, model.beta, model.history)


def exact_grid_seconds(
    spectra: Spectra,
    scales: NDArray,
    theta: ArrayLike,
    growth: ArrayLike,
    beta: ArrayLike,
    history: History | None = None,
) -> NDArray:
    """Estimate each locus's share of the CPU time of ``exact_grid``; inf past the size limit."""
    seconds = np.full(len(spectra), np.inf)
    for loci, route in _routes(spectra, scales, _points(theta, growth, beta, history)):
        seconds[loci] = route.seconds()
    return seconds


def _points(theta: ArrayLike, growth: ArrayLike, beta: ArrayLike, history: History | None) -> Points:
    thetas, rates, betas = (np.array(values, float, ndmin=1) for values in (theta, growth, beta))
    return Points(thetas / 2, rates, betas, history)


def _routes(spectra: Spectra, scales: NDArray, points: Points) -> Iterator[_Route]:
    """Group the loci that have a route by sample size, folding and route."""
    rare = (spectra.counts.sum(axis=1) <= 1) & (points.history is None)
    if rare.any():
        classes = np.einsum("ij,j->i", spectra.counts, np.arange(1, spectra.counts.shape[1] + 1, dtype=np.int32))
        yield np.flatnonzero(rare), RareLoci(spectra.n[rare], spectra.folded[rare], classes[rare], scales[rare], points)
    others = np.flatnonzero(~rare)
    for alike in groups_of((2 * spectra.n + spectra.folded)[others]):
        loci = others[alike]
        n, folded = int(spectra.n[loci[0]]), bool(spectra.folded[loci[0]])
        if n <= MAX_LEAVES:
            counts = np.pad(spectra.counts[loci, : n - 1].astype(np.int64), ((0, 0), (1, 0)))
            yield from _lattice_routes(loci, lattices_of(counts, folded, scales[loci]), points)


def _lattice_routes(loci: NDArray, lattices: Lattices, points: Points) -> Iterator[_Route]:
    """Sum over placements up to the number of sites that saves most time, and sweep the other loci."""
    if points.history is not None:
        yield loci, SweptLoci(lattices, points)
        return
    swept = SweptLoci(lattices, points).seconds()
    by_placements = few_seconds(lattices, points)
    allowed = np.isfinite(swept + by_placements)
    saved = np.bincount(lattices.sites[allowed], swept[allowed] - by_placements[allowed], minlength=1)
    few = allowed & (lattices.sites <= np.cumsum(saved).argmax())
    if few.any():
        yield loci[few], FewLoci(lattices.take(few), points)
    if not few.all():
        yield loci[~few], SweptLoci(lattices.take(~few), points)


def _checked_routes(spectra: Spectra, scales: NDArray, points: Points) -> list[_Route]:
    routes = list(_routes(spectra, scales, points))
    within = np.zeros(len(spectra), bool)
    for loci, route in routes:
        within[loci] = np.isfinite(route.seconds())
    if not within.all():
        locus = int(within.argmin())
        raise InputError(
            f"locus {spectra.names[locus]} (n = {spectra.n[locus]}, {spectra.counts[locus].sum():,} sites) "
            f"is too large for the exact solver: with two or more sites, or a piecewise history, it takes n up to "
            f"{MAX_LEAVES}, "
            f"within {MAX_BYTES / 1e6:.0f} MB and about {MAX_SECONDS:.0f} s a locus; use the filter sampler"
        )
    return routes
