from dataclasses import replace

import jax
import numpy as np
import pytest

from jaxsfs import InputError, Spectra, loglik

SMALL = Spectra.from_counts([[3, 1, 0, 2], [0, 0, 0, 0], [3, 1, 0, 2], [1, 0, 0, 0], [0, 2, 1, 0]])


@pytest.mark.parametrize("sampler", ["filter", "paper"])
def test_samplers_follow_each_locus_s_length_and_the_input_order(sampler):
    spectra, point = replace(SMALL, lengths=np.array([1.0, 2, 4, 1, 3])), {"theta": 2, "growth": 2, "beta": -1}
    result = loglik(spectra, **point, sampler=sampler, particles=1024)
    exact = [
        loglik(SMALL[i], **point | {"theta": 2 * scale}, sampler="exact").loglik
        for i, scale in enumerate(spectra.theta_scales)
    ]
    assert np.all(np.abs(result.locus_loglik - exact) < 4 * result.locus_se)
    assert result.loglik == pytest.approx(result.locus_loglik.sum())
    assert np.all((result.locus_ess > 1) & (result.locus_ess <= result.locus_particles))


def test_identical_loci_share_one_estimate_and_its_error():
    result = loglik(SMALL[[0, 0, 0]], theta=2, growth=1, sampler="filter", particles=1024)
    assert len(set(result.locus_loglik)) == 1
    assert result.se == pytest.approx(3 * result.locus_se[0])


def test_the_default_solves_cheap_loci_and_samples_dear_ones():
    spectra = Spectra.from_counts([[2, 1] + [0] * 12, [40, 30, 25, 20, 0, 0, 15, 0, 0, 0, 30, 0, 0, 0]])
    result = loglik(spectra, theta=20)
    assert result.locus_particles[0] == result.locus_se[0] == 0 and result.locus_ess[0] == np.inf
    assert result.locus_particles[1] > 0 and result.se > 0


def test_variable_loci_have_probabilities_that_sum_to_one():
    spectra = Spectra.from_counts([[a, b] for a in range(16) for b in range(16) if a + b])
    result = loglik(replace(spectra, invariant_kept=False), theta=0.3, growth=1)
    assert np.exp(result.locus_loglik).sum() == pytest.approx(1, abs=1e-6)


def test_a_smaller_target_spends_more_particles():
    loose, tight = (loglik(SMALL, theta=2, growth=3, sampler="filter", error=error) for error in (0.1, 0.01))
    assert tight.se <= 0.01 < loose.se
    assert tight.locus_particles.sum() > loose.locus_particles.sum()


def test_the_paper_s_sampler_says_when_it_fails():
    spectra = Spectra.from_counts([30, 2, 25, 0, 40, 0, 0, 22, 0, 0, 0, 35, 0, 0])
    (warning,) = loglik(spectra, theta=20, sampler="paper", particles=1024).warnings
    assert "effective sample size" in warning


def test_a_key_is_its_seed():
    by_seed, by_key, other = (
        loglik(SMALL, theta=2, sampler="filter", particles=1024, seed=seed).loglik for seed in (7, jax.random.key(7), 8)
    )
    assert by_seed == by_key != other


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"theta": 0}, "theta"),
        ({"growth": -1}, "growth"),
        ({"beta": -2}, "beta"),
        ({"theta": np.nan}, "theta"),
        ({"sampler": "best"}, "sampler"),
        ({"particles": 1.5}, "particles"),
        ({"particles": 100, "error": 0.1}, "either"),
        ({"seed": "1"}, "seed"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        loglik(SMALL, **{"theta": 1} | options)
