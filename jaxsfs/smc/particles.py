"""What every sampler returns. Loads without JAX, as the exact solver shares its constants."""

from typing import NamedTuple

from jaxsfs.models.arrays import Array

RUNS = 8  # independent runs in a bank; standard errors come from their spread
PATH_SITES = 4  # the most that the path sampler follows
DRAW, WEIGH, FACTORS, PRIOR = range(4)  # subkeys of a bank's key


class Bank(NamedTuple):
    """One locus's particles, [run, particle, epoch], with times integrated out. Entries outside epochs 2..n are 0.

    Attributes
    ----------
    parents, daughters
        The size of the block whose split starts the epoch, and of its smaller daughter; 0 if integrated out.
    mutations
        m_k.
    log_weights
        [run, particle]: the part that depends on neither θ nor the history. A run's estimate is its sum.
    """

    parents: Array
    daughters: Array
    mutations: Array
    log_weights: Array
