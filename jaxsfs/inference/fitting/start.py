"""Where a fit of any model starts: the global peak of an approximate likelihood."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import gammaln, xlogy

from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.fitting.rules_of_thumb import fullest_groups, site_worth, watterson
from jaxsfs.inference.fitting.space import Space
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.standard import typical_clocks

_KINDS, _LOCI = 3, 64  # the fullest kinds of loci, and evenly spaced totals, stand for all
_DRAWS, _CLIMBS = 128, 4
_SOFTENING = 0.02  # squared coefficient of variation that stands for the trees between those drawn
_HOMING = 0.05  # a slight pull that keeps the start off plateaus, where no slope leads back


def search_widely(
    height: Callable[[NDArray], float], space: Space, spectra: Spectra, method: str, rng: np.random.Generator
) -> list[NDArray]:
    """Local maxima, the highest first. Parameters with a starting value start there."""
    free, limits = space.free, space.limits
    usual = np.array([parameter.kind.forward(parameter.kind.usual) for parameter in space.parameters])
    usual[0] = np.log(watterson(spectra))
    usual[0] += [-0.2, 0.2] if space.ridge_n else [-1, 2]
    usual = np.clip(usual, limits[:, :1], limits[:, 1:])
    usual = np.where(np.ptp(usual, axis=1, keepdims=True) > 0.1, usual, limits)
    middle = usual.mean(axis=1)

    def whole(coordinates: NDArray) -> NDArray:
        point = middle.copy()
        point[free] = coordinates
        return point

    def cost(coordinates: NDArray) -> float:
        return _HOMING * np.sum((coordinates - middle[free]) ** 2) - height(whole(coordinates))

    # A Latin hypercube, without the half second that importing scipy.stats takes.
    shares = (rng.permuted(np.tile(np.arange(_DRAWS)[:, None], free.sum()), axis=0) + 0.5) / _DRAWS
    starts = [
        space.point(space.starts, whole(usual[free, 0] + row * np.ptp(usual[free], axis=1)))[free] for row in shares
    ]
    starts = sorted(np.unique(starts, axis=0), key=cost)
    if method == "de" and len(starts) > _CLIMBS:
        options = {
            "init": np.array(starts[: 5 + 8 * free.sum()]),
            "maxiter": 100,
            "polish": False,
            "tol": 0,
            "atol": 0.1,
        }
        starts = [optimize.differential_evolution(cost, limits[free], seed=rng, **options).x]
    options = {"maxiter": 60, "ftol": 1e-7, "eps": 1e-6}
    peaks = [
        optimize.minimize(cost, x, method="L-BFGS-B", bounds=limits[free], options=options) for x in starts[:_CLIMBS]
    ]
    return [whole(peak.x) for peak in sorted(peaks, key=lambda peak: peak.fun)]


def rough_likelihood(spectra: Spectra, space: Space) -> Callable[[NDArray], float]:
    """The pooled spectrum's shape, and how the number of sites varies between loci, which says much of a bottleneck."""
    chosen = np.concatenate(fullest_groups(spectra, _KINDS))
    field, scales, sites = Field(spectra[chosen]), spectra.theta_scales[chosen], spectra.counts[chosen].sum(axis=1)
    pooled, order = field.pooled(), np.argsort(sites / scales)
    loci = order[((np.arange(_LOCI) + 0.5) * len(order) / _LOCI).astype(int)]
    main = int(pooled.sum(axis=1).argmax())
    n, sites = int(field.kinds.n[main]), sites[loci]
    worth = len(spectra) / len(chosen) * site_worth(sites.mean())

    def height(point: NDArray) -> float:
        values = space.values(point)
        means = field.means(space.form, values)
        log_shares = xlogy(pooled, means / means.sum(axis=1, keepdims=True)).sum()
        heights = space.form.family.heights(values, typical_clocks(n))
        exposure = field.kinds.as_observed(field.edges(space.form, values)[main], np.full(n - 1, main)).sum(axis=1)
        lengths = -np.diff(heights[:, 2:], append=0) @ exposure
        shape = 1 / (_SOFTENING + 1 / values.get("theta_shape", np.inf))
        odds = np.outer(scales[loci] * means.sum(axis=1)[field.kind[loci]], lengths / lengths.mean() / shape) + 1e-100
        log_odds = np.log1p(odds)
        logs = sites[:, None] * (np.log(odds) - log_odds) - shape * log_odds
        log_totals = logs.max(axis=1)  # SciPy's logsumexp would take a third of a search's time
        log_totals += np.log(np.exp(logs - log_totals[:, None]).sum(axis=1))
        log_totals += gammaln(sites + shape) - gammaln(shape)
        if not spectra.invariant_kept:
            log_totals -= np.log(-np.expm1(-shape * log_odds).mean(axis=1))
        return worth * log_shares + len(spectra) * log_totals.mean() - space.form.family.penalty(values)

    return height
