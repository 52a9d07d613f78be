"""Any model's likelihood by brute force: every tree shape, times drawn from the prior, and Poisson counts."""

import numpy as np
from scipy import stats

from tests.reference.topologies import blocks_after, prior_trees

DRAWS = 200_000


def times_under(size, n, rng):
    """[draw, k - 2], for N(t)/N₀ = ``size(t)``, by inverting a table of the intensity."""
    grid = np.linspace(0, 1, 400_001) ** 2 * 200
    intensity = np.r_[0, np.cumsum(np.diff(grid) / size((grid[1:] + grid[:-1]) / 2))]
    k = np.arange(n, 1, -1)
    heights = np.interp(np.cumsum(rng.exponential(size=(DRAWS, n - 1)) / (k * (k - 1) / 2), axis=1), intensity, grid)
    return np.diff(heights, prepend=0)[:, ::-1]


def brute_loglik(
    counts,
    theta,
    *,
    n=None,
    size=np.ones_like,
    rates=None,
    betas=((0.0,),),
    shape=None,
    flip=0.0,
    omitted=(),
    variable=False,
):
    """The log-likelihood and its error. With ``n`` the counts are folded. ``betas`` lists equally likely laws."""
    folded, n, rng = n is not None, n or len(counts) + 1, np.random.default_rng(1)
    times = times_under(size, n, rng) if rates is None else rng.exponential(size=(DRAWS, n - 1)) / rates
    mu = theta / 2 * (1 if shape is None else rng.gamma(shape, 1 / shape, (DRAWS, 1)))
    laws, kept = [prior_trees(n, tuple(own)) for own in betas], [j for j in range(len(counts)) if j + 1 not in omitted]
    chance, some = np.zeros((2, DRAWS))
    for tree in laws[0]:
        edges = np.array([[blocks_after(n, tree[:k])[j] for j in range(1, n)] for k in range(1, n)], float)
        edges = (
            edges + edges[:, ::-1] * (2 * np.arange(1, n) < n) if folded else (1 - flip) * edges + flip * edges[:, ::-1]
        )
        means, prior = mu * times @ edges[:, kept], np.mean([law[tree] for law in laws])
        chance += prior * stats.poisson.pmf(np.array(counts)[kept], means).prod(axis=1)
        some -= prior * np.expm1(-means.sum(axis=1))
    some = some if variable else np.ones(DRAWS)
    return np.log(chance.mean() / some.mean()), np.std(chance / chance.mean() - some / some.mean()) / DRAWS**0.5
