"""A complete sub-sample of each locus, chosen without a look at the alleles."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.harmonic import harmonic


def best_subsample(
    lacks: NDArray[np.bool_], usable: NDArray, starts: NDArray, copies: NDArray, unlisted: NDArray | int
) -> NDArray[np.bool_]:
    """[sample, locus]: the best-called samples, so many that the most variable sites are expected among them.

    Parameters
    ----------
    lacks, usable
        [sample, site]: where a call is missing. [site]: the bases that would count if it were complete.
    starts
        Each locus's first site.
    copies
        [sample, locus]: the ploidy.
    unlisted
        Each locus's complete bases besides its sites.
    """
    samples, loci = copies.shape
    locus = np.repeat(np.arange(loci), np.diff(starts, append=len(usable)))
    order = np.argsort(np.add.reduceat(lacks * usable, starts, axis=1, dtype=np.int64), axis=0, kind="stable")
    ranks = np.argsort(order, axis=0).astype(np.int16)
    called = np.where(lacks, ranks.take(locus, 1), np.int16(samples)).min(axis=0)  # the best so many samples all are
    tally = np.bincount(locus * (samples + 1) + called, usable, loci * (samples + 1)).reshape(loci, -1)
    complete = np.cumsum(tally[:, ::-1], axis=1)[:, :-1].T + unlisted  # from all samples down to one
    sizes = np.cumsum(np.take_along_axis(copies, order, 0), axis=0)[::-1]
    return ranks < samples - (complete * harmonic(sizes)).argmax(axis=0)
