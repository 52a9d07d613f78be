"""Every tree of a small sample, under the prior and under the paper's proposal, by enumeration.

A tree is the tuple of its splits (parent, smaller daughter), from the root down.
"""

from collections import Counter
from functools import cache
from math import factorial, gamma


@cache
def split_chance(beta, parent, larger):
    """The paper's eq. 8."""

    def mass(x):
        return gamma(x + beta + 1) * gamma(parent - x + beta + 1) / (factorial(x) * factorial(parent - x))

    return (1 if 2 * larger == parent else 2) * mass(larger) / sum(map(mass, range(1, parent)))


def blocks_after(n, splits):
    blocks = Counter([n])
    for parent, daughter in splits:
        blocks.update([daughter, parent - daughter])
        blocks[parent] -= 1
    return +blocks


def edge_sizes(tree):
    return {size for parent, daughter in tree for size in (daughter, parent - daughter)}


def prior_trees(n, beta):
    """Tree to p(F), by the paper's eq. 10. A tuple gives β for each split, and its last serves the rest."""
    trees, betas = {(): 1.0}, beta if isinstance(beta, tuple) else (beta,)
    for k in range(1, n):
        trees = {
            (*tree, (m, x)): p * count * (m - 1) / (n - k) * split_chance(betas[min(k, len(betas)) - 1], m, m - x)
            for tree, p in trees.items()
            for m, count in blocks_after(n, tree).items()
            for x in range(1, m // 2 + 1)
        }
    return trees


def proposed_trees(n, beta, needed):
    """Tree to w, when the classes in ``needed`` have mutations. None marks what is not yet decided."""
    trees = {((n, None),) + ((None, None),) * (n - 2): 1.0}
    for size in range(n - 1, 0, -1):
        for index in range(n - 1):
            trees = {
                (*tree[:index], split, *tree[index + 1 :]): w * chance
                for tree, w in trees.items()
                for split, chance in _choices(n, beta, tree, index, size, size in needed)
                if chance > 0
            }
    return trees


def _choices(n, beta, tree, index, size, needed):
    parent, daughter = split = tree[index]
    if daughter is not None:
        return [(split, 1)]
    if parent is None:
        blocks = Counter([n])
        for m, x in tree[:index]:
            blocks.update([x, m - x] if x else [])
            blocks[m] -= 1
        larger = sum((m - 1) * count for m, count in blocks.items() if m and m > size)
        chance = blocks[size] * (size - 1) / (n - 1 - index - larger)
        return [((size, None), chance), (split, 1 - chance)]
    chance = split_chance(beta, parent, size) / sum(
        split_chance(beta, parent, larger) for larger in range((parent + 1) // 2, size + 1)
    )
    is_last = not any(m and not x for m, x in tree[index + 1 :])
    if needed and is_last and size not in edge_sizes(split for split in tree if split[1]):
        chance = 1
    return [((parent, parent - size), chance), (split, 1 - chance)]
