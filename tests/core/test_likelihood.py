"""The core's particles, under the caller's transformations, against the exact solver."""

import os
import subprocess
import sys
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsfs
from jaxsfs import InputError, Model, Spectra, core
from jaxsfs.models import kinks

COUNTS = [[3, 1, 0, 2], [5, 0, 0, 1], [1, 1, 1, 0], [2, 4, 0, 0, 0, 1, 0], [7, 0], [0, 1, 0, 0, 0]]
SPECTRA = Spectra.from_counts(COUNTS, lengths=[900, 1000, 1100, 1000, 1400, 600])
GROWING, KEY = Model(3.0, 1.0), jax.random.key(0)
HISTORIES = {
    "growth": Model(3.0, 1.0, 0.3),
    "bottleneck": Model(3.0, history=jaxsfs.Bottleneck(0.3, 0.2, 0.5)),
    "steps": Model(3.0, history=jaxsfs.Piecewise([0.2, 0.6], [0.4, 2.0])),
    "curves": Model(3.0, history=jaxsfs.Piecewise([0.3], [0.5], [-1.0, 0.7])),
    "skyline": Model(3.0, history=jaxsfs.History(jaxsfs.Skyline(3).family, {"size_1": 0.5, "size_2": 1.5})),
    "rates": Model(3.0, history=jaxsfs.EpochRates([1.5, 2.0])),
    "intensity": Model(3.0, history=jaxsfs.Intensity(lambda t, a, b: t + a * t**2 + b * t**3, a=1.0, b=0.5)),
    "extras": Model(3.0, 1.0, 0.3, theta_shape=3.0, misorientation=0.05, beta_spread=0.3, epoch_betas=[1.0]),
}


def exact(spectra, model):
    return jaxsfs.loglik(spectra, **model.keywords, sampler="exact").locus_loglik


def errors(estimate, truth):
    """The total's, in standard errors."""
    return float(np.sum(estimate.loglik - truth) / np.linalg.norm(estimate.se))


@pytest.fixture(scope="module")
def draw():
    """One compilation serves every key, batch of six loci and driving value."""
    return jax.jit(lambda key, loci, values: core.sample(key, loci, GROWING, values))


def test_particles_drawn_at_traced_values_give_the_exact_likelihood_nearby(draw):
    genealogies = draw(KEY, core.pack(SPECTRA), {"theta": 2.5})
    assert {leaf.dtype.itemsize for leaf in jax.tree.leaves(genealogies)} <= {1, 2, 4}
    points = {"theta": jnp.array([3.0, 2.0]), "growth": jnp.array([1.0, 0.3]), "beta": jnp.array([0.0, -0.4])}
    estimates = jax.jit(jax.vmap(core.loglik, (None, 0)))(genealogies, points)
    first, second = (core.Estimate(*fields) for fields in zip(*estimates, strict=True))
    assert abs(errors(first, exact(SPECTRA, GROWING))) < 4 and np.all(first.se < 0.05) and np.all(first.ess > 100)
    assert abs(errors(second, exact(SPECTRA, Model(2.0, 0.3, -0.4)))) < 4
    assert abs(errors(first, exact(SPECTRA, Model(3.6, 1.0)))) > 4


def test_a_locus_has_the_same_particles_in_any_batch(draw):
    loci, order = core.pack(SPECTRA), np.array([3, 3, 5, 0, 1, 2])
    whole, taken = (core.loglik(draw(KEY, own, {"theta": 2.5})).loglik for own in (loci, loci.take(order)))
    np.testing.assert_array_equal(whole[order], taken)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="gamma is not a parameter"):
        core.sample(KEY, core.pack(SPECTRA), GROWING, {"gamma": 1.0})
    with pytest.raises(InputError, match=r"theta must be one number.*jax\.vmap"):
        core.sample(KEY, core.pack(SPECTRA), GROWING, {"theta": np.ones(3)})
    with pytest.raises(InputError, match="the first argument is a key"):
        core.sample(0, core.pack(SPECTRA), GROWING)


@pytest.mark.thorough
def test_fresh_particles_under_grad_and_vmap_give_the_exact_slope():
    loci = core.pack(SPECTRA)

    def total(growth, key):
        return core.loglik(core.sample(key, loci, GROWING, {"growth": growth}), {"growth": growth}).loglik.sum()

    slopes = jax.jit(jax.vmap(jax.grad(total), (None, 0)))(0.5, jax.random.split(KEY, 64))
    truth = (exact(SPECTRA, Model(3.0, 0.501)) - exact(SPECTRA, Model(3.0, 0.499))).sum() / 0.002
    assert abs(slopes.mean() - truth) < 4 * slopes.std(ddof=1) / 8 < abs(truth) / 5


@pytest.mark.thorough
@pytest.mark.parametrize("omitted", [(), (1,)])
def test_variable_loci_are_conditioned_as_the_library_does(omitted):
    spectra = replace(Spectra.from_counts([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 2, 0]]), invariant_kept=False).omit(
        omitted
    )
    estimate = core.loglik(core.sample(KEY, core.pack(spectra), Model(0.5, 1.0)))
    truth = jaxsfs.loglik(spectra, theta=0.5, growth=1.0, error=0.01)
    assert abs(estimate.loglik.sum() - truth.loglik) < 4 * np.hypot(np.linalg.norm(estimate.se), truth.se) < 0.3


@pytest.mark.thorough
def test_loci_sharded_over_devices_give_the_results_of_one():
    script = f"""
import jax, numpy as np
jax.config.update("jax_num_cpu_devices", 3)
from jaxsfs import Model, Spectra, core
loci, split = core.pack(Spectra.from_counts({COUNTS})), jax.P("loci")
def logliks(loci):
    return core.loglik(core.sample(jax.random.key(0), loci, Model(3.0, 1.0), particles=256), dict(theta=2.5)).loglik
mesh = jax.make_mesh((3,), ("loci",))
spread = jax.device_put(loci, jax.NamedSharding(mesh, split))
sharded = jax.jit(jax.shard_map(logliks, mesh=mesh, in_specs=split, out_specs=split, check_vma=False))(spread)
assert len(sharded.devices()) == 3
np.testing.assert_allclose(sharded, logliks(loci), atol=1e-3)
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={**os.environ, "JAX_PLATFORMS": "cpu"})


def log_derivatives(model, total):
    """The gradient and the Hessian of ``total(values, *more)``, as functions of each parameter's relative change."""
    names, start = list(model.values), np.array(list(model.values.values()))

    def height(changes, *more):
        return total(dict(zip(names, start + np.where(start, np.abs(start), 1) * changes, strict=True)), *more)

    return jax.jit(jax.grad(height)), jax.jit(jax.hessian(height))


def differences(slope, count, step, *more):
    return np.array([(slope(step * row, *more) - slope(-step * row, *more)) / (2 * step) for row in np.eye(count)])


@pytest.mark.thorough
@pytest.mark.parametrize("name", HISTORIES)
def test_second_derivatives_match_differences(name):
    model, count = HISTORIES[name], len(HISTORIES[name].values)
    samples = [core.sample(key, core.pack(SPECTRA), model, particles=8192) for key in jax.random.split(KEY, 25)]
    slope, curvature = log_derivatives(model, lambda values, own: core.loglik(own, values).loglik.sum())
    expected = np.array([differences(slope, count, 0.04, own) for own in samples])
    gaps = np.array([curvature(np.zeros(count), own) for own in samples]) - expected
    # The two count the nodes near a jump differently, which is noise. Elsewhere only the step's own error is left.
    allowed = 4.5 * gaps.std(axis=0, ddof=1) / 5 + 4e-3 * np.abs(expected).max()
    assert np.all(np.abs(gaps.mean(axis=0)) < allowed) and allowed.max() < 0.1 * np.abs(expected).max()


@pytest.mark.thorough
def test_the_curvature_in_the_time_of_a_jump_is_the_exact_one(monkeypatch):
    model, start = HISTORIES["bottleneck"], 0.2
    heights = [exact(SPECTRA, model.replace(bottleneck_start=start + step)).sum() for step in (-1e-3, 0, 1e-3)]
    truth = np.diff(heights, 2).item() / 1e-6
    samples = [core.sample(key, core.pack(SPECTRA), model, particles=8192) for key in jax.random.split(KEY, 8)]

    def errors_of_curvature():
        jax.clear_caches()
        bend = jax.jit(jax.hessian(lambda t, own: core.loglik(own, {"bottleneck_start": t}).loglik.sum()))
        found = np.array([bend(start, own) for own in samples])
        return abs(found.mean() - truth) / (found.std(ddof=1) / 8**0.5)

    assert errors_of_curvature() < 4
    monkeypatch.setattr(kinks, "_REACH", 0.0)  # as plain differentiation has it
    assert errors_of_curvature() > 10
    jax.clear_caches()
