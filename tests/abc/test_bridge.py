"""Spectra through the forests."""

import jax
import jax.numpy as jnp
import pytest

import jaxsfs
from jaxsfs import InputError, abc


def unlinked_sites(key, theta):
    """The right mean spectrum, but no shared genealogy."""
    return jax.random.poisson(key, theta / jnp.arange(1, 6), (40, 5))


@pytest.fixture(scope="module")
def study():
    spectra, priors = jaxsfs.simulate(n=6, loci=40, theta=4, seed=1).fold(), {"theta": "LU[1,20]"}
    candidates = [abc.Candidate(priors, simulator=unlinked_sites), abc.Candidate(priors | {"beta": 0})]
    return abc.SpectraStudy(spectra, candidates, records=2_000, progress=False)


def test_a_user_s_simulator_is_told_from_ours_and_theta_is_estimated(study):
    choice = study.choose(method="classic", trees=50)
    assert choice.scenario == 2 and choice.prior_error < 0.15
    theta = study.estimate(2, method="classic", trees=50)["theta"]
    assert theta.q05 < 4 < theta.q95 and theta.nmae_median < 0.2
    assert study.check().p_value > 0.01


@pytest.mark.thorough
def test_the_forests_agree_with_the_likelihood(study):
    low, high = jaxsfs.fit(study.spectra, free="theta", theta_shape=float("inf")).intervals["theta"]
    assert low < study.estimate(2, method="classic", trees=50)["theta"].median < high


@pytest.mark.parametrize(
    ("candidate", "cause"),
    [
        (abc.Candidate({"theta": "UN[1,2]"}, history=jaxsfs.Bottleneck()), "bottleneck_size needs a prior"),
        (abc.Candidate({"theta": "UN[1,2]", "size": 1}), "size is not a parameter"),
        (abc.Candidate({"theta": "UN[1,2]"}, conditions=["theta < growth"]), "unknown name 'growth'"),
        (abc.Candidate({"theta": "UN[1,2]"}, conditions=["theta > 3"]), "look for a contradiction"),
        (abc.Candidate({"theta": "UN[1,2]"}, simulator=unlinked_sites), r"shape \(2, 2\)"),
    ],
)
def test_refusals(candidate, cause):
    with pytest.raises(InputError, match=cause):
        abc.SpectraStudy(jaxsfs.Spectra.from_counts([[1, 0], [2, 1]]), [candidate], records=100, progress=False)
