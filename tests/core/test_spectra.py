"""The core's expected and simulated spectra, against theory and each other."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsfs
from jaxsfs import Model, core
from tests.core.test_likelihood import HISTORIES, KEY, differences, log_derivatives

each_history = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.thorough] * (name != "bottleneck")) for name in HISTORIES]
)


def test_a_constant_size_gives_theta_over_j_also_projected_and_folded():
    j = np.arange(1, 6)
    assert np.allclose(core.expected_spectrum(Model(2.0), n=6), 2 / j, rtol=1e-4)
    folded = core.expected_spectrum(Model(1.0), {"theta": 2.0}, n=11, project=6, folded=True)
    assert np.allclose(folded, [2 + 2 / 5, 1 + 2 / 4, 2 / 3], rtol=1e-4)


@pytest.mark.thorough
def test_results_follow_the_float_mode_whichever_came_first():
    for double in (True, False):
        with jax.enable_x64(double):
            assert core.expected_spectrum(HISTORIES["intensity"], n=7).dtype == (np.float64 if double else np.float32)


@pytest.mark.thorough
def test_a_projection_is_the_spectrum_of_a_smaller_sample():
    model = HISTORIES["bottleneck"]
    assert np.allclose(core.expected_spectrum(model, n=200, project=9), core.expected_spectrum(model, n=9), rtol=1e-3)


@pytest.mark.thorough
@each_history
def test_second_derivatives_match_differences(name):
    model, count = HISTORIES[name], len(HISTORIES[name].values)
    with jax.enable_x64(True):
        slope, curvature = log_derivatives(
            model, lambda v: jnp.log(core.expected_spectrum(model, v, n=6)) @ np.arange(5)
        )
        expected = differences(slope, count, 0.03)
        assert np.abs(curvature(np.zeros(count)) - expected).max() < 0.02 * np.abs(expected).max()


@each_history
def test_simulated_spectra_have_the_expected_means(name):
    model, thetas = HISTORIES[name], jnp.array([3.0, 3.3])
    draw = jax.vmap(lambda key, theta: core.simulate_spectra(key, model, {"theta": theta}, n=6, loci=20_000))
    counts = np.asarray(jax.jit(draw)(jax.random.split(KEY), thetas))
    errors = (counts.mean(axis=1) - core.expected_spectrum(model, n=6)) / (counts.std(axis=1) / 20_000**0.5)
    assert counts.dtype == np.int32 and np.abs(errors[0]).max() < 4 < np.abs(errors[1]).max()


@pytest.mark.thorough
def test_the_expected_spectrum_is_that_of_the_composite_likelihood():
    model, counts = HISTORIES["extras"], np.array([30, 11, 9, 4, 6])
    means = np.asarray(core.expected_spectrum(model, n=6), float)
    library = [
        jaxsfs.loglik(jaxsfs.Unlinked.from_counts(counts), **own.keywords) for own in (model, model.replace(theta=6))
    ]
    assert library[1].loglik - library[0].loglik == pytest.approx(counts.sum() * np.log(2) - means.sum(), abs=1e-3)
