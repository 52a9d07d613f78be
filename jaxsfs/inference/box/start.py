"""Where a fit first looks: around the peak of a composite likelihood, which needs only the pooled spectrum."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.box.patch import Patch, box_nodes, enclose
from jaxsfs.inference.rules_of_thumb import fullest_groups, harmonic, site_worth, watterson
from jaxsfs.inference.space import Space
from jaxsfs.likelihood.grid import Grid
from jaxsfs.models.edges import lifted_edges
from jaxsfs.models.shortening import typical_durations

_GROUPS = 6  # of loci with one n and folding; the fullest stand for all
_DROP = 6.0
_MOST_HALF_WIDTH = 2.0


def first_box(spectra: Spectra, space: Space) -> NDArray:
    """A box of coordinates that probably holds the full likelihood's intervals."""
    groups, worth = fullest_groups(spectra, _GROUPS), site_worth(spectra.sites / len(spectra))
    stand_in = spectra.sites / sum(spectra.counts[loci].sum() for loci in groups)

    def evaluate(box: NDArray) -> Patch:
        grid = space.grid(box_nodes(box))
        shares = np.sum([_log_shares(spectra, loci, grid) for loci in groups], axis=0)
        return Patch(box, worth * (_log_sites(spectra, grid)[..., None] + stand_in * shares))

    limits = space.limits
    guess = np.array([np.log(watterson(spectra)), 0.7, -0.7])
    patch = enclose(evaluate, _within(guess[:, None] + [-0.5, 0.5], limits), limits)
    region = np.clip(patch.region(_DROP) - patch.peak[:, None], -_MOST_HALF_WIDTH, _MOST_HALF_WIDTH)
    start = space.point(space.starts, patch.peak)
    return _within(start[:, None] + region, limits)


def _within(box: NDArray, limits: NDArray) -> NDArray:
    """Shift the box into the limits, keeping as much of its width as fits."""
    widths = np.minimum(np.ptp(box, axis=1), np.ptp(limits, axis=1))
    low = np.clip(box[:, 0], limits[:, 0], limits[:, 1] - widths)
    return np.clip(np.stack([low, low + widths], axis=1), limits[:, :1], limits[:, 1:])


def _log_sites(spectra: Spectra, grid: Grid) -> NDArray:
    """[θ, growth]: the log-likelihood of the number of sites, if every locus were average and Poisson."""
    n = int(np.median(spectra.n))
    relative = np.mean(spectra.theta_scales * harmonic(spectra.n)) / harmonic(n)
    sites = grid.theta / 2 * relative * (typical_durations(n, grid.growth) @ np.arange(2, n + 1))
    log_variable = 0 if spectra.invariant_kept else np.log(-np.expm1(-sites))
    return spectra.sites * np.log(sites) - len(spectra) * (sites + log_variable)


def _log_shares(spectra: Spectra, loci: NDArray, grid: Grid) -> NDArray:
    """[growth, β]: the log-likelihood of these loci's classes, if every site had its own tree."""
    n, folded = int(spectra.n[loci[0]]), bool(spectra.folded[loci[0]])
    classes = n // 2 if folded else n - 1
    durations = typical_durations(n, grid.growth)
    lengths = np.stack([durations @ lifted_edges(n, folded, beta)[:, 1 : classes + 1] for beta in grid.beta], axis=1)
    shares = lengths / lengths.sum(axis=2, keepdims=True)
    return np.log(shares + 1e-100) @ spectra.counts[loci, :classes].sum(axis=0)
