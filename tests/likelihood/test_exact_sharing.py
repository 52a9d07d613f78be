"""Work shared between loci, scales and points changes no value; costs and limits hold."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxsfs._runtime.errors import InputError
from jaxsfs.likelihood.exact import exact_grid, exact_grid_seconds, exact_logliks, exact_seconds, swept
from jaxsfs.likelihood.exact.few import FewLoci
from jaxsfs.likelihood.exact.lattice import lattices_of
from jaxsfs.likelihood.exact.points import Points
from jaxsfs.models.parameters import Model
from tests.reference.exact_inputs import logliks, spectra_of


def mixed_loci(loci):
    rng = np.random.default_rng(1)
    n, folded = rng.choice([2, 5, 8], loci), rng.random(loci) < 0.3
    classes = np.arange(1, 8)
    means = rng.choice([0.3, 3], (loci, 1)) / classes * (classes <= np.where(folded, n // 2, n - 1)[:, None])
    return rng.poisson(means), n, folded, rng.uniform(0.2, 3, loci)


@pytest.mark.parametrize("growth", [0, 2])
def test_loci_do_not_affect_each_other(growth):
    counts, n, folded, scales = mixed_loci(150)
    alone = [
        logliks([row], Model(2 * scale, growth, -1), size, fold)[0]
        for row, size, fold, scale in zip(counts, n, folded, scales, strict=True)
    ]
    assert_allclose(logliks(counts, Model(2, growth, -1), n, folded, scales), alone, rtol=0, atol=1e-7)


def test_neighbours_in_a_batch_share_no_state():
    rng = np.random.default_rng(2)
    counts = rng.multinomial(5, [0.3, 0.2, 0.2, 0.1, 0.1, 0.04, 0.03, 0.02, 0.01], 1500)
    order = rng.permutation(len(counts))
    assert_allclose(logliks(counts[order], Model(2)), logliks(counts, Model(2))[order], rtol=0, atol=1e-10)


@pytest.mark.parametrize("scaled", [False, True])
def test_a_grid_is_the_weighted_sum_at_each_point(scaled, monkeypatch):
    counts, n, folded, scales = mixed_loci(40)
    spectra, scales = spectra_of(counts, n, folded), scales if scaled else np.ones(40)
    weights = np.arange(1.0, 41)
    theta, growth, beta = [0.5, 2, 9, 2, 30, 4], [0, 0, 0.3, 5, 80, 0.3], [-1.5, 6]
    expected = [
        [weights @ exact_logliks(spectra, Model(*pair, b), scales) for b in beta]
        for pair in zip(theta, growth, strict=True)
    ]
    monkeypatch.setattr(swept, "_THREADED_SECONDS", 0)
    assert_allclose(exact_grid(spectra, scales, weights, theta, growth, beta), expected, rtol=1e-8)


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize(("n", "sites"), [(3, 12), (8, 5), (24, 2)])
def test_placements_agree_with_the_sweep_at_extreme_points(n, sites, folded):
    rng = np.random.default_rng(3)
    classes = n // 2 if folded else n - 1
    counts = np.zeros((3, n), int)
    counts[:, 1 : classes + 1] = rng.multinomial(sites, np.ones(classes) / classes, 3)
    mu, growth = np.array([[5e-10, 0], [5e6, 0], [5e-10, 1e6], [5e6, 1e6], [5e6, 1], [400, 30], [1, 1e-300], [3, 4]]).T
    loci, points = lattices_of(counts, folded, np.ones(3)), Points(mu, growth, np.array([-1.999, 1e6]))
    totals = [route(loci, points).totals(np.ones(3)) for route in (FewLoci, swept.SweptLoci)]
    assert_allclose(*totals, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("n", "most_sites", "growth"), [(60, 1, 0), (60, 1, 25), (5, 4, 3)])
def test_interpolation_between_scales(n, most_sites, growth):
    rng = np.random.default_rng(4)
    counts = rng.multinomial(rng.integers(0, most_sites + 1, 20_000), np.ones(n - 1) / (n - 1))
    scales, model = np.exp(rng.uniform(-7, 4, len(counts))), Model(3, growth, 1)
    spectra = spectra_of(counts)
    assert exact_seconds(spectra, model, scales).sum() < 3
    alone = [logliks(counts[[i]], Model(3 * scales[i], growth, 1))[0] for i in range(12)]
    assert_allclose(exact_logliks(spectra, model, scales)[:12], alone, rtol=0, atol=1e-8)


def test_a_grid_costs_less_than_its_points():
    spectra, scales = spectra_of([[2, 1, 0, 0, 0, 0, 0], [1, 0, 2, 0, 0, 0, 0]]), np.ones(2)
    grid = exact_grid_seconds(spectra, scales, np.geomspace(1, 9, 100), np.linspace(0, 5, 100), np.arange(10))
    assert (grid < 100 * exact_seconds(spectra, Model(3, 2), scales)).all()


@pytest.mark.parametrize(("n", "large", "growth"), [(33, [1, 1], 0), (20, [40] * 6, 0), (3, [3000, 2000], 1)])
def test_a_locus_past_the_limit_is_named(n, large, growth):
    spectra = spectra_of([np.eye(len(large), dtype=int)[0], large], n)
    model, scales = Model(5, growth), np.ones(2)
    assert np.isfinite(exact_seconds(spectra, model, scales)).tolist() == [True, False]
    with pytest.raises(InputError, match=r"locus L1 .* too large"):
        exact_logliks(spectra, model, scales)
    with pytest.raises(InputError, match=r"locus L1 .* too large"):
        exact_grid(spectra, scales, scales, [5], [growth], [0])


def test_import_is_light():
    script = "import sys, jaxsfs.likelihood.exact; sys.exit(bool({'jax', 'scipy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("growth", [0, 3])
def test_sample_sizes_share_one_pass(growth):
    n, folded = [2, 40, 7, 40, 90, 7], [False, True, False, False, True, False]
    rows, model = np.eye(5, 89, -1, dtype=int)[[1, 3, 0, 3, 2, 4]], Model(1.5, growth, -0.5)
    alone = [logliks([row], model, size, fold)[0] for row, size, fold in zip(rows, n, folded, strict=True)]
    assert logliks(rows, model, n, folded) == pytest.approx(alone, abs=1e-9)
