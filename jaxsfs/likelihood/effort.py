"""How many sets of particles each locus gets."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.grid import Estimate, highest

ERROR_PER_LOCUS = 0.03
MOST_SETS = {"filter": 4_096, "paper": 64}  # the paper's weights can be too uneven for any number
MANY_LOCI = 20
_MARGIN = 1.25  # a pilot's variance is usually low, as it misses rare heavy particles
_TOP_UPS = 4


def first_sets(seconds: NDArray) -> int:
    """The sets a locus for a lone point: more where they are cheap, since a few loci need more runs for an error."""
    return int(np.clip(0.25 / seconds.sum(), 2 if np.count_nonzero(seconds) == 1 else 1, 16))


def spend_until(
    error: float,
    gain: float,
    pilot: Estimate,
    sample: Callable[[NDArray], Estimate],
    weights: NDArray,
    seconds: NDArray,
    most: int,
) -> Estimate:
    """Call ``sample`` with more particle sets, at ``most`` so many a locus, until the highest point has this ``error``.

    The pilot's variance is also cut about ``gain`` times, if that is more.

    Effort that followed a locus's own kept particles would bias it. So a pilot that falls short only shares
    out the effort and is dropped, and what is added after that is the same share for all loci. Of many loci the
    pilot is kept instead, where adding the same share to all costs less.
    """
    if max(_excess(pilot, error), gain) <= 1:
        return pilot
    loci = np.flatnonzero(pilot.locus_sets)
    sets, root_cost = pilot.locus_sets[loci], np.sqrt(seconds[loci])
    per_set = pilot.locus_variance[loci] * sets
    spread = weights[loci] * np.sqrt(0.75 * per_set + 0.25 * per_set.mean() + 1e-300)  # eight runs tell little
    allowed = (spread**2 / sets).sum() / max(_MARGIN * _excess(pilot, error), gain)
    neyman = np.zeros(len(weights), int)
    neyman[loci] = np.ceil(np.clip(spread / root_cost * (spread @ root_cost) / allowed, sets, most))
    share = min(np.ceil(max(_MARGIN * _excess(pilot, error), gain)), most // sets.max()) - 1
    if len(loci) > MANY_LOCI and 0 < share * (sets @ seconds[loci]) < neyman @ seconds:
        estimate = pilot.pooled(sample(int(share) * pilot.locus_sets), share / (1 + share))
    else:
        estimate = sample(neyman)
    for _ in range(_TOP_UPS):
        share = min(_MARGIN * _excess(estimate, error) - 1, 2, most / estimate.locus_sets.max() - 1)
        if _excess(estimate, error) <= 1 or share <= 0:
            break
        estimate = estimate.pooled(sample(np.ceil(share * estimate.locus_sets).astype(int)), share / (1 + share))
    return estimate


def _excess(estimate: Estimate, error: float) -> float:
    return float(estimate.variance[highest(estimate.loglik)]) / error**2
