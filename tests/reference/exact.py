"""Slow twins of the exact solver: the model's equations, handed to a general ODE solver."""

from collections import Counter, defaultdict
from itertools import pairwise, product

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp

from tests.reference.topologies import blocks_after, prior_trees


def slow_loglik(spectrum, theta, growth, beta):
    """One unfolded spectrum, over the states (block sizes, mutations placed), with nothing pruned."""
    n, mu = len(spectrum) + 1, theta / 2
    chance, jointly = Counter(), defaultdict(Counter)
    for tree, p in prior_trees(n, beta).items():
        path = [tuple(sorted(blocks_after(n, tree[:k]).elements())) for k in range(n)]
        for coarse, fine in pairwise(path):
            chance[fine] += p
            jointly[fine][coarse] += p

    boxes = list(product(*(range(count + 1) for count in spectrum)))
    index = {state: i for i, state in enumerate(product([(n,), *chance], boxes))}
    merging, mutating = (sparse.lil_array((len(index), len(index))) for _ in range(2))
    for (blocks, placed), i in index.items():
        k = len(blocks)
        if k == 1:
            continue
        merging[i, i], mutating[i, i] = -k * (k - 1) / 2, -mu * k
        for coarse, p in jointly[blocks].items():
            merging[index[coarse, placed], i] = k * (k - 1) / 2 * p / chance[blocks]
        for j, edges in Counter(blocks).items():
            more = tuple(count + (size == j) for size, count in enumerate(placed, 1))
            if (blocks, more) in index:
                mutating[index[blocks, more], i] = mu * edges
    start = np.eye(1, len(index), index[(1,) * n, boxes[0]])[0]
    end = _integrate(merging.tocsr(), mutating.tocsr(), growth, start, method="DOP853")
    return np.log(end[index[(n,), boxes[-1]]])


def slow_log_invariant(n, theta, growth):
    """log P(no mutation), from the number of lineages alone."""
    k = np.arange(1.0, n + 1)
    pairs = k * (k - 1) / 2
    merging = sparse.diags_array([-pairs, pairs[1:]], offsets=[0, 1], format="csr")
    mutating = sparse.diags_array(-theta / 2 * k * (k > 1), format="csr")
    return np.log(_integrate(merging, mutating, growth, k == n, method="LSODA", lband=0, uband=1)[0])


def _integrate(merging, mutating, growth, start, **options):
    """In coalescent time u, mergers have constant rates and mutations slow down by 1 + growth × u."""

    def slope(u, y):
        return merging @ y + mutating @ y / (1 + growth * u)

    return solve_ivp(slope, (0, 60), start * 1.0, t_eval=[60], rtol=1e-11, atol=1e-20, **options).y[:, -1]
