"""Where a fit first looks: around the peak of a composite likelihood, which needs only the pooled spectrum."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.patch import Patch, box_nodes, enclose
from jaxsfs.inference.space import Space
from jaxsfs.likelihood.edges import LIFT, lifted_edges
from jaxsfs.likelihood.grid import Grid
from jaxsfs.likelihood.groups import groups_of
from jaxsfs.models.coordinates import typical_durations

_GROUPS = 6  # of loci with one n and folding; the fullest stand for all
_DROP = 6.0
_MOST_HALF_WIDTH = 2.0


def first_box(spectra: Spectra, space: Space) -> NDArray:
    """A box of coordinates that probably holds the full likelihood's intervals."""
    groups = groups_of(2 * spectra.n + spectra.folded)
    groups = sorted(groups, key=lambda loci: -spectra.counts[loci].sum())[:_GROUPS]
    # Sites on one tree say less than independent ones, and the fullest groups less than all.
    worth = len(spectra) / sum(map(len, groups)) / (1 + spectra.sites / len(spectra) / 4)

    def evaluate(box: NDArray) -> Patch:
        grid = space.grid(box_nodes(box))
        return Patch(box, worth * np.sum([_composite(spectra, loci, grid) for loci in groups], axis=0))

    limits, classes = space.limits, np.log(spectra.n) + 0.3
    guess = np.array([np.log(spectra.sites / classes.sum()), 0.7, -0.7])
    patch = enclose(evaluate, _within(guess[:, None] + [-0.5, 0.5], limits), limits)
    region = np.clip(patch.region(_DROP) - patch.peak[:, None], -_MOST_HALF_WIDTH, _MOST_HALF_WIDTH)
    start = space.started(patch.peak)
    return _within(start[:, None] + region, limits)


def _within(box: NDArray, limits: NDArray) -> NDArray:
    """Shift the box into the limits, keeping as much of its width as fits."""
    widths = np.minimum(np.ptp(box, axis=1), np.ptp(limits, axis=1))
    low = np.clip(box[:, 0], limits[:, 0], limits[:, 1] - widths)
    return np.clip(np.stack([low, low + widths], axis=1), limits[:, :1], limits[:, 1:])


def _composite(spectra: Spectra, loci: NDArray, grid: Grid) -> NDArray:
    """The log-likelihood of the loci's pooled spectrum if its classes were independent Poisson counts."""
    n, folded = int(spectra.n[loci[0]]), bool(spectra.folded[loci[0]])
    classes = n // 2 if folded else n - 1
    counts, scale = spectra.counts[loci, :classes].sum(axis=0), spectra.theta_scales[loci].mean()
    durations = typical_durations(n, grid.growth)
    lengths = np.stack([durations @ lifted_edges(n, folded, beta)[:, 1 : classes + 1] for beta in grid.beta], axis=1)
    total = durations @ np.arange(2, n + 1)
    shares = xlogy(counts, lengths / LIFT / total[:, None, None] + 1e-100).sum(axis=2)
    sites = grid.theta / 2 * scale * total
    log_variable = 0 if spectra.invariant_kept else np.log(-np.expm1(-sites))
    return (counts.sum() * np.log(sites) - len(loci) * (sites + log_variable))[..., None] + shares
