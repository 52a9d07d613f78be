from collections import Counter
from itertools import combinations

import jax
import numpy as np
import pytest
from scipy import stats

from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.exact import exact_logliks
from jaxsfs.models.parameters import Model
from jaxsfs.models.splitting import split_law
from jaxsfs.smc.paper import sample_paper
from tests.reference.topologies import blocks_after, edge_sizes, prior_trees, proposed_trees

WIDTH = 8
PARTICLES = 40_000
LEVEL = 1e-4


def arguments(spectrum, n, theta, beta=0.0, folded=False, width=WIDTH):
    counts = np.pad(spectrum, (1, width - len(spectrum)))
    lineages = np.maximum(np.arange(width + 1), 2)
    return counts, n, folded, theta / 2, lineages * (lineages - 1) / 2, split_law(beta, width)


def sample(*locus, particles=PARTICLES, **options):
    with jax.enable_x64(True):
        return jax.device_get(sample_paper(jax.random.key(1), *arguments(*locus, **options), particles))


def trees_of(drawn, n):
    splits = np.stack([drawn.parents, drawn.daughters], axis=2)[:, 2 : n + 1]
    return [tuple(map(tuple, tree)) for tree in splits.tolist()]


def errors_from(values, expected):
    """The distance of the values' mean from ``expected``, in standard errors."""
    return abs(values.mean() - expected) / stats.sem(values)


def exact(spectrum, n, theta, beta, folded):
    spectra = Spectra.from_counts([spectrum], n=n, folded=folded)
    return exact_logliks(spectra, Model(theta, beta=beta), np.ones(1))[0]


@pytest.mark.parametrize("n", range(2, 9))
def test_proposal_reaches_exactly_the_compatible_trees(n):
    prior = prior_trees(n, -1.0)
    assert proposed_trees(n, -1.0, set()) == pytest.approx(prior)
    for needed in (set(sizes) for count in range(1, n) for sizes in combinations(range(1, n), count)):
        proposed = proposed_trees(n, -1.0, needed)
        assert set(proposed) == {tree for tree in prior if needed <= edge_sizes(tree)}
        assert sum(proposed.values()) == pytest.approx(1)


def test_worked_examples():
    assert proposed_trees(5, 0.0, {1, 3})[(5, 1), (4, 1), (3, 1), (2, 1)] == pytest.approx(1 / 2)
    tree = ((8, 1), (7, 2), (5, 1), (2, 1), (4, 2), (2, 1), (2, 1))
    assert proposed_trees(8, 0.0, {1, 2, 5, 7})[tree] == pytest.approx(1 / 45)
    assert len(proposed_trees(8, 0.0, {3})) == 98


@pytest.mark.parametrize(
    ("spectrum", "beta"),
    [
        ((4, 0, 1, 0), 0.0),
        ((5, 2, 0, 0, 1, 0, 2), 0.0),
        ((0, 0, 1, 0, 0, 0, 0), 0.0),
        ((0, 0, 0, 0, 0, 0, 0), -1.0),
        ((0, 1, 1, 1, 0, 0), 3.0),
    ],
)
def test_trees_come_with_the_enumerated_probabilities(spectrum, beta):
    n = len(spectrum) + 1
    proposed = proposed_trees(n, beta, set(np.flatnonzero(spectrum) + 1))
    seen = Counter(trees_of(sample(spectrum, n, 2.0, beta), n))
    assert set(seen) == set(proposed)
    expected = PARTICLES * np.array(list(proposed.values()))
    assert stats.chisquare([seen[tree] for tree in proposed], expected).pvalue > LEVEL


@pytest.mark.parametrize(
    ("spectrum", "n", "theta", "beta", "folded"),
    [
        ((0,), 2, 1.0, 0.0, False),
        ((12,), 2, 3.0, 0.0, True),
        ((3, 5), 3, 3.0, 3.0, False),
        ((4,), 3, 1.0, 0.0, True),
        ((4, 0, 1, 0), 5, 1.0, -1.0, False),
        ((2, 1, 3), 6, 1.5, -1.5, True),
        ((5, 0, 3), 7, 1.5, 3.0, True),
        ((0, 0, 1, 0, 0, 0, 0), 8, 2.0, 10.0, False),
        ((5, 2, 0, 0, 1, 0, 2), 8, 2.0, -1.0, False),
        ((40, 17, 0), 4, 14.0, 0.0, False),
    ],
)
def test_weights_average_to_the_likelihood(spectrum, n, theta, beta, folded):
    log_weights = sample(spectrum, n, theta, beta, folded).log_weights
    assert errors_from(np.exp(log_weights - exact(spectrum, n, theta, beta, folded)), 1) < 4
    assert errors_from(np.exp(log_weights - exact(spectrum, n, 1.1 * theta, beta, folded)), 1) > 4


def test_weighted_times_follow_the_posterior():
    # The likelihood's slope in log θ is the posterior mean of sites - μ × total length.
    spectrum, n, theta = (4, 2, 1, 0, 0), 6, 2.0
    drawn = sample(spectrum, n, theta)
    low, high = (exact(spectrum, n, theta * np.exp(step), 0.0, False) for step in (-1e-3, 1e-3))
    scores = sum(spectrum) - theta / 2 * drawn.times @ np.arange(WIDTH + 1)
    assert errors_from(np.exp(drawn.log_weights) * (scores - (high - low) / 2e-3), 0) < 4


@pytest.mark.thorough
def test_thousands_of_mutations():
    log_weights = sample((5000,), 2, 5000.0, particles=4000, width=2).log_weights
    assert errors_from(np.exp(log_weights - stats.geom.logpmf(5001, 1 / 5001)), 1) < 4


@pytest.mark.thorough
def test_mixed_loci_under_vmap_are_whole_histories():
    width = 100
    loci = [
        ((3,), 2, 1.0, 0.0, False),
        ((3000, 1500, *[10] * 48), 100, 1e3, -1.9, True),
        ((1,) * 54, 55, 1e-9, 1e6, False),
    ]
    stacked = map(np.stack, zip(*(arguments(*locus, width=width) for locus in loci), strict=True))
    with jax.enable_x64(True):
        keys = jax.random.split(jax.random.key(2), len(loci))
        batch = jax.device_get(jax.jit(jax.vmap(lambda *locus: sample_paper(*locus, 5)))(keys, *stacked))
    for index, (spectrum, n, _, _, folded) in enumerate(loci):
        drawn = jax.tree.map(lambda field, index=index: field[index], batch)
        assert np.isfinite(drawn.log_weights).all()
        assert (drawn.mutations.sum(axis=1) == sum(spectrum)).all()
        assert (drawn.times[:, 2 : n + 1] > 0).all()
        assert not any(np.delete(field, range(2, n + 1), axis=1).any() for field in drawn[:4])
        for tree in trees_of(drawn, n):
            assert all(blocks_after(n, tree[:k])[parent] for k, (parent, _) in enumerate(tree))
            sizes = {min(size, n - size) if folded else size for size in edge_sizes(tree)}
            assert sizes >= set(np.flatnonzero(spectrum) + 1)
