import jax
import numpy as np
import pytest
from scipy import stats

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra
from jaxsfs.likelihood.exact import exact_logliks
from jaxsfs.models.parameters import Model
from jaxsfs.simulation.spectra import _draw_chunk, simulate
from tests.reference.peers import msprime_counts

LEVEL = 1e-4


def summaries(counts):
    """Statistics that depend on the joint law of the classes."""
    classes = np.arange(1, counts.shape[1] + 1)
    diversity = counts @ (classes * classes[::-1])
    occupied = counts > 0
    return [
        counts.sum(1),
        counts[:, 0],
        diversity,
        counts.max(1),
        occupied.sum(1),
        (occupied * classes).max(1),
    ]


@pytest.mark.parametrize(
    ("n", "theta", "growth"), [(15, 20.0, 0.0), pytest.param(24, 60.0, 5.0, marks=pytest.mark.thorough)]
)
def test_agrees_with_msprime(n, theta, growth):
    theirs = msprime_counts(n, 2500, theta, growth)

    def pvalues(theta):
        ours = simulate(n=n, loci=30_000, theta=theta, growth=growth, seed=2).counts
        means = stats.ttest_ind(ours, theirs, equal_var=False).pvalue
        laws = stats.ks_2samp(summaries(ours), summaries(theirs), axis=1).pvalue
        return means.min(), laws.min()

    assert min(pvalues(theta)) > LEVEL
    assert max(pvalues(1.1 * theta)) < LEVEL


@pytest.mark.parametrize(
    ("growth", "beta", "folded", "wrong"),
    [
        (1.5, -1.0, False, {"theta": 2.2, "growth": 1.65, "beta": -1.1}),
        pytest.param(0.0, 10.0, False, {"growth": 0.1, "beta": 2.0}, marks=pytest.mark.thorough),
        pytest.param(1.5, -1.5, True, {"theta": 2.2, "beta": -1.0}, marks=pytest.mark.thorough),
    ],
)
def test_agrees_with_exact_probabilities(growth, beta, folded, wrong):
    n, loci, truth = 6, 150_000, {"theta": 2.0, "growth": growth, "beta": beta}
    pilot = simulate(n=n, loci=5000, folded=folded, seed=3, **truth).counts
    spectra, repeats = np.unique(pilot, axis=0, return_counts=True)
    common = spectra[np.argsort(-repeats, kind="stable")[:60]]
    table = Spectra.from_counts(common, n=n, folded=folded)
    chances = np.exp(exact_logliks(table, Model(**truth), np.ones(len(common))))

    def pvalue(**changes):
        counts = simulate(n=n, loci=loci, folded=folded, seed=4, **truth | changes).counts
        seen = [(counts == spectrum).all(axis=1).sum() for spectrum in common]
        return stats.chisquare([*seen, loci - sum(seen)], loci * np.append(chances, 1 - chances.sum())).pvalue

    assert pvalue() > LEVEL
    assert all(pvalue(**{name: value}) < LEVEL for name, value in wrong.items())


@pytest.mark.parametrize("beta", [-1.0, 10.0])
def test_means_of_a_larger_sample_agree_with_exact_values(beta):
    # As θ falls, the chance of one site in class j and no other tends to E[S_j].
    n, theta, small = 30, 200.0, 1e-6
    single = Spectra.from_counts(np.eye(n - 1))
    means = theta / small * np.exp(exact_logliks(single, Model(small, 3.0, beta), np.ones(n - 1)))

    def pvalue(beta):
        counts = simulate(n=n, loci=20_000, theta=theta, growth=3.0, beta=beta, seed=9).counts
        return stats.ttest_1samp(counts[:, :20], means[:20]).pvalue.min()  # rarer classes are far from normal

    assert pvalue(beta) > LEVEL
    assert pvalue(beta / 2) < LEVEL


@pytest.mark.parametrize("n", [2, 3, 16, 32])
def test_means_where_the_padding_is_widest_and_absent(n):
    counts = simulate(n=n, loci=10_000, theta=1000, seed=5).counts
    assert stats.ttest_1samp(counts * np.arange(1, n), 1000).pvalue.min() > LEVEL


def test_extreme_histories_and_tree_shapes():
    star = simulate(n=16, loci=100, theta=1e7, growth=1e6, seed=6).counts
    assert star[:, 0].sum() > 0.85 * star.sum()
    comb = simulate(n=16, loci=100, theta=1e4, beta=-2 + 1e-12, seed=6).counts
    assert (comb[:, -1] > 0).all()
    balanced = simulate(n=32, loci=100, theta=10, beta=1e6, seed=6).counts
    assert not balanced[:, 27:].any()


def test_a_locus_depends_only_on_the_seed_and_its_index(monkeypatch):
    long = simulate(n=15, loci=1500, theta=50, seed=7).counts
    assert len(np.unique(long, axis=0)) == len(long)
    monkeypatch.setattr("jaxsfs._runtime.workers.core_count", lambda: 1)
    np.testing.assert_array_equal(simulate(n=15, loci=600, theta=50, seed=jax.random.key(7)).counts, long[:600])
    assert (simulate(n=15, loci=600, theta=50, seed=8).counts != long[:600]).any()
    assert not jax.config.jax_enable_x64


def test_sizes_and_parameters_share_a_compilation():
    simulate(n=9, loci=1, theta=1.0, seed=0)
    compiled = _draw_chunk.kernel()._cache_size()
    simulate(n=np.int32(13), loci=700, theta=3, growth=2, beta=np.float32(1), seed=1)
    assert _draw_chunk.kernel()._cache_size() == compiled


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"n": 1}, "n must be"),
        ({"n": 1025}, "n must be"),
        ({"loci": 0}, "loci must be"),
        ({"loci": 2.5}, "loci must be"),
        ({"theta": 0}, "theta must be"),
        ({"theta": np.nan}, "theta must be"),
        ({"growth": -1}, "growth must be"),
        ({"beta": -2}, "beta must be"),
        ({"seed": -1}, "seed must be"),
        ({"theta": 1e5}, "sites a locus"),
        ({"n": 1000, "loci": 1_000_000}, "cells"),
    ],
)
def test_refuses_bad_requests(changes, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**{"n": 10, "loci": 5, "theta": 1.0, "seed": 0} | changes)
