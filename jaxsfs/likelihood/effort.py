"""How many banks of particles each locus gets."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jaxsfs.likelihood.grid import Estimate, highest

ERROR_PER_LOCUS = 0.03
MOST_BANKS = {"filter": 4_096, "paper": 64}  # the paper's weights can be too uneven for any number
_MARGIN = 1.25  # a pilot's variance is usually low, as it misses rare heavy particles
_TOP_UPS = 4


def least_banks(seconds: NDArray, spare: float) -> NDArray:
    """One bank a locus, or as many as ``spare`` CPU seconds buy: a few loci need more runs to show their errors."""
    return np.full(len(seconds), int(np.clip(spare / seconds.sum(), 2 if len(seconds) == 1 else 1, 16)))


def spend_until(
    error: float,
    sample: Callable[[NDArray], Estimate],
    loci: NDArray,
    banks: NDArray,
    weights: NDArray,
    seconds: NDArray,
    most: int,
) -> Estimate:
    """Call ``sample`` with more banks until the standard error at the highest point is at most ``error``.

    ``banks``, ``weights`` and ``seconds`` are those of the sampled ``loci``.

    Effort that followed a locus's own kept particles would bias it. So a pilot that falls short only shares
    out the effort and is dropped, and what is added after that is the same share for all loci.
    """
    pilot = sample(banks)
    if _excess(pilot, error) <= 1:
        return pilot
    per_bank = pilot.locus_variance[loci] * banks
    per_bank = 0.75 * per_bank + 0.25 * per_bank.mean() + 1e-300  # eight runs measure a variance loosely
    spread = weights * np.sqrt(per_bank)
    allowed = (spread**2 / banks).sum() / (_MARGIN * _excess(pilot, error))
    neyman = spread / np.sqrt(seconds) * (spread * np.sqrt(seconds)).sum() / allowed
    spent = np.ceil(np.clip(neyman, banks, most)).astype(int)
    estimate = sample(spent)
    for _ in range(_TOP_UPS):
        share = min(_MARGIN * _excess(estimate, error) - 1, 2, most / spent.max() - 1)
        if _excess(estimate, error) <= 1 or share <= 0:
            break
        more = np.ceil(share * spent).astype(int)
        estimate, spent = estimate.pooled(sample(more), share / (1 + share)), spent + more
    return estimate


def _excess(estimate: Estimate, error: float) -> float:
    return float(estimate.variance[highest(estimate.loglik)]) / error**2
