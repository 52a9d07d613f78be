import numpy as np
import pytest

from jaxsfs import Bottleneck, Spectra, loglik, sample_particles, simulate

LOCUS = [5, 2, 0, 0, 1, 0, 2]
POINT = {"theta": 4, "growth": 2, "beta": -0.5}
COPIES = 100  # the paper's weights are skewed, so fewer would not be normal


@pytest.fixture(scope="module", params=["filter", pytest.param("paper", marks=pytest.mark.thorough)])
def drawn(request):
    return sample_particles(Spectra.from_counts([LOCUS] * COPIES), **POINT, sampler=request.param)


def exact(**changes):
    return loglik(Spectra.from_counts(LOCUS), **POINT | changes, sampler="exact").loglik


def test_particles_are_trees_that_carry_the_data(drawn):
    particles = drawn[0]
    edges = particles.edge_counts()
    assert np.all(edges >= 0) and np.all(edges @ np.arange(1, 8) == 8) and np.all(edges.sum(axis=2) == np.arange(2, 9))
    assert np.all(edges.any(axis=1)[:, np.array(LOCUS) > 0])
    assert np.all(particles.mutations.sum(axis=1) == sum(LOCUS)) and np.all(particles.times > 0)
    assert particles.weights.sum() == pytest.approx(1)


def test_weights_average_to_the_likelihood(drawn):
    ratios = [np.exp(particles.log_weights - exact()).mean() for particles in drawn]
    assert abs(np.mean(ratios) - 1) < 4 * np.std(ratios, ddof=1) / COPIES**0.5 < 0.2


def test_the_posterior_length_matches_the_likelihood_s_slope(drawn):
    """Fisher's identity: d log L / d log θ = sites - θ/2 × E[total length | data]."""
    slope = (exact(theta=4 * np.exp(1e-4)) - exact(theta=4 * np.exp(-1e-4))) / 2e-4
    lengths = [particles.weights @ particles.times @ np.arange(2, 9) for particles in drawn]
    assert abs(np.mean(lengths) - (sum(LOCUS) - slope) / 2) < 4 * np.std(lengths, ddof=1) / COPIES**0.5 < 0.1


@pytest.mark.thorough
@pytest.mark.parametrize(("history", "theta"), [(Bottleneck(10, 0.1, 5), 4), (Bottleneck(0.05, 0.1, 0.2), 30)])
def test_weights_stay_even_after_a_decline_and_a_bottleneck(history, theta):
    spectra = simulate(n=15, loci=40, theta=theta, history=history, seed=3)
    drawn = sample_particles(spectra, theta=theta, history=history)
    assert np.mean([len(trees.weights) * trees.weights @ trees.weights for trees in drawn]) < 3.5
