"""The exact solver's values, against closed forms, slow twins and reference tables."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from jaxsfs.likelihood.exact import exact_logliks, exact_seconds, log_variable
from jaxsfs.models.parameters import Model
from tests.reference.exact import slow_log_invariant, slow_loglik
from tests.reference.exact_inputs import logliks, spectra_of
from tests.reference.tables import exact_rows, read_rows


def test_reference_table(shared_data):
    rows = exact_rows(shared_data)
    assert len(rows) > 90
    for spectra, point, expected in rows:
        assert exact_logliks(spectra, Model(**point), np.ones(1)) == pytest.approx([expected], abs=1e-7), point


@pytest.mark.parametrize(("name", "theta", "solved"), [("n10-theta2", 2, 1000), ("n15-theta20", 20, 40)])
def test_reference_loci(shared_data, name, theta, solved):
    rows = read_rows(shared_data / f"likelihood/{name}.csv")
    counts = np.array([[int(cell) for key, cell in row.items() if key.startswith("S")] for row in rows])
    expected = np.array([float(row["loglik"]) for row in read_rows(shared_data / f"likelihood/{name}.exact.csv")])
    seconds = exact_seconds(spectra_of(counts), Model(theta), np.ones(len(rows)))
    assert np.isfinite(seconds).all()
    cheapest = np.argsort(seconds)[:solved]
    assert_allclose(logliks(counts[cheapest], Model(theta)), expected[cheapest], rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("spectrum", "model"),
    [
        ([3], Model(2, 4)),
        ([4, 0, 1, 0], Model(2, 0, -1)),
        ([2, 1, 0, 1, 0], Model(3, 1.5, -1.8)),
        ([1, 2, 2, 0, 0], Model(400, 300, 8)),
        ([0, 0, 0, 1, 0, 0], Model(5, 20, 2)),
        ([0, 0, 0, 0, 0, 0], Model(9, 0.01)),
    ],
)
def test_slow_twin(spectrum, model):
    expected = slow_loglik(spectrum, model.theta, model.growth, model.beta)
    assert logliks([spectrum], model)[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("wrong", [Model(6, 1.5, -1), Model(3, 3, -1), Model(3, 1.5, 0)])
def test_a_wrong_model_disagrees_with_the_twin(wrong):
    assert abs(logliks([[2, 1, 0, 1]], wrong)[0] - slow_loglik([2, 1, 0, 1], 3, 1.5, -1)) > 0.01


@pytest.mark.parametrize("model", [Model(0.1, 0, -1.5), Model(0.4, 6, 3)])
def test_probabilities_sum_to_one(model):
    every = [counts for counts in product(range(10), repeat=4) if sum(counts) < 10]
    assert np.exp(logliks(every, model)).sum() == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize("model", [Model(3, 0, -1), Model(3, 2, 4)])
@pytest.mark.parametrize(("n", "folded"), [(6, [2, 1, 2]), (7, [3, 0, 2]), (6, [0, 0, 1]), (7, [0, 1, 0])])
def test_folded_is_the_sum_of_its_unfoldings(model, n, folded):
    def fold(counts):
        return [counts[j - 1] + (counts[n - j - 1] if 2 * j < n else 0) for j in range(1, n // 2 + 1)]

    unfoldings = [counts for counts in product(range(4), repeat=n - 1) if fold(counts) == folded]
    expected = special.logsumexp(logliks(unfoldings, model))
    assert logliks([folded], model, n=n, folded=True)[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("theta", [0.01, 5000])
def test_a_pair_is_geometric(theta):
    sites = np.array([0, 1, 2, 5000])
    assert_allclose(logliks(sites[:, None], Model(theta)), stats.geom.logpmf(sites + 1, 1 / (1 + theta)))


@pytest.mark.parametrize("theta", [1, 3000])
def test_three_leaves_with_many_mutations(theta):
    singletons, doubletons, mu = 3000, 2000, theta / 2
    late = np.arange(singletons + 1)  # the singletons of the last epoch
    early_terms = stats.geom.logpmf(singletons - late + 1, 1 / (1 + mu))
    late_terms = stats.geom.logpmf(late + doubletons + 1, 1 / (1 + theta))
    expected = special.logsumexp(early_terms + late_terms + stats.binom.logpmf(late, late + doubletons, 0.5))
    assert logliks([[singletons, doubletons]], Model(theta))[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("sites", "theta", "growth"), [(5000, 4000, 1), (400, 0.5, 30)])
def test_a_pair_with_many_mutations_and_growth(sites, theta, growth):
    times = np.linspace(0, 12 / growth, 400_001)[1:]
    logs = growth * times - np.expm1(growth * times) / growth + stats.poisson.logpmf(sites, theta * times)
    expected = logs.max() + np.log(integrate.trapezoid(np.exp(logs - logs.max()), times))
    assert logliks([[sites]], Model(theta, growth))[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("n", "theta", "growth"), [(40, 3, 2), (200, 5e3, 1e6), pytest.param(1024, 0.5, 40, marks=pytest.mark.thorough)]
)
def test_invariant_loci_of_many_leaves(n, theta, growth):
    expected = slow_log_invariant(n, theta, growth)
    assert logliks([[0]], Model(theta, growth), n=n)[0] == pytest.approx(expected, abs=1e-7)
    assert log_variable(n, theta, growth) == pytest.approx(np.log(-np.expm1(expected)), abs=1e-7)


def test_single_mutations_follow_the_expected_spectrum():
    assert_allclose(np.exp(logliks(np.eye(1023, dtype=int), Model(1e-9))), 1e-9 / np.arange(1, 1024), rtol=1e-7)


@pytest.mark.parametrize(("theta", "growth", "beta"), [(2, 0, 1e6), (50, 30, -1.9), (1e5, 1e6, 3)])
def test_single_mutations_sum_to_the_slope_of_none(theta, growth, beta):
    # P(none) is the Laplace transform of the tree's length, so P(one) = -dP(none) / dlog θ.
    model, step = Model(theta, growth, beta), 1e-5
    lower, none, upper = logliks([[0]] * 3, model, n=1024, scales=np.exp([-step, 0, step]))
    ones = logliks(np.eye(1023, dtype=int), model)
    assert np.isfinite(ones).all()
    assert special.logsumexp(ones) == pytest.approx(none + np.log((lower - upper) / (2 * step)), abs=1e-7)


def test_log_variable_broadcasts_and_keeps_tiny_thetas():
    n, theta = np.array([[2], [10], [1024]]), np.geomspace(1e-12, 1e-9, 50)
    watterson = np.log(theta * (special.digamma(n) + np.euler_gamma))
    assert_allclose(log_variable(n, theta, 0), watterson, rtol=0, atol=1e-7)
    growth = np.array([0.1, 3, 1e6])
    mean_age = np.exp(1 / growth) * special.exp1(1 / growth) / growth
    assert_allclose(log_variable(2, 1e-12, growth), np.log(1e-12 * mean_age), rtol=0, atol=1e-8)
    assert log_variable([], 1, 0).shape == (0,)


def test_no_loci():
    assert exact_logliks(spectra_of(np.zeros((0, 3), int)), Model(1), np.ones(0)).shape == (0,)
