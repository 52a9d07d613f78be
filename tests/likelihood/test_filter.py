"""The filter's estimates and errors, against exact values."""

import numpy as np
import pytest
from scipy import special, stats

from jaxsfs import Spectra, loglik, read_spectra, simulate
from tests.reference.tables import exact_rows, read_rows

CASES = [
    ([4, 0, 1, 0], None, {"theta": 2}),
    ([9, 3, 0, 2, 0, 0, 4, 0, 0, 0, 0, 1, 0, 0], None, {"theta": 6, "beta": -1.2}),
    ([5, 2, 0, 0, 1, 0, 2], None, {"theta": 10, "growth": 10, "beta": 3}),
    ([11, 7, 0, 0], None, {"theta": 0.2, "growth": 10, "beta": -1}),
    ([2, 1, 1, 1, 1, 1, 1], None, {"theta": 2, "beta": 50}),
    ([6, 1, 0, 3, 2], 11, {"theta": 4, "growth": 1}),
    pytest.param([8, 1, 1, 0, 0], None, {"theta": 3000, "growth": 10_000, "beta": 1}, marks=pytest.mark.thorough),
]


@pytest.mark.parametrize(("counts", "folded_n", "point"), CASES)
def test_agrees_with_the_exact_solver(counts, folded_n, point):
    spectra = Spectra.from_counts(counts, n=folded_n, folded=folded_n is not None)
    result = loglik(spectra, **point, sampler="filter", error=0.005)
    assert result.se <= 0.005
    assert abs(result.loglik - loglik(spectra, **point, sampler="exact").loglik) < 4 * result.se
    wrong = loglik(spectra, **point | {"theta": 1.2 * point["theta"]}, sampler="exact")
    assert abs(result.loglik - wrong.loglik) > 4 * result.se


@pytest.mark.thorough
def test_reference_table_and_its_errors(shared_data):
    rows = exact_rows(shared_data)
    results = [loglik(spectra, **point, sampler="filter", seed=seed) for seed, (spectra, point, _) in enumerate(rows)]
    errors = np.array([abs(result.loglik - row[2]) for result, row in zip(results, rows, strict=True)])
    assert errors.max() < 0.15
    within = np.sum(errors < 2 * np.array([result.se for result in results]) + 1e-6)
    assert stats.binomtest(within, len(rows), 0.95).pvalue > 0.001


@pytest.mark.parametrize(
    ("name", "theta"),
    [
        pytest.param("n10-theta2", 2, marks=pytest.mark.thorough),
        ("n15-theta20", 20),
        pytest.param("n30-theta40", 40, marks=pytest.mark.thorough),
    ],
)
def test_reference_totals_show_no_bias(shared_data, name, theta):
    (path,) = (shared_data / "likelihood").glob(f"{name}.*.csv")
    values, errors = np.array([[float(row["loglik"]), float(row.get("se", 0))] for row in read_rows(path)]).T
    result = loglik(read_spectra(shared_data / f"likelihood/{name}.csv"), theta=theta, sampler="filter")
    assert abs(result.loglik - values.sum()) < 3.5 * np.sqrt(result.se**2 + errors @ errors)
    assert result.se <= 0.03 * len(values) ** 0.5


def test_errors_are_calibrated_on_simulated_loci():
    point = {"theta": 5, "growth": 1, "beta": -0.5}
    spectra = simulate(n=8, loci=400, **point, seed=3)
    spectra = spectra[np.unique(spectra.counts, axis=0, return_index=True)[1]]
    result, exact = (
        loglik(spectra, **point, sampler="filter", particles=1024),
        loglik(spectra, **point, sampler="exact"),
    )
    within = np.abs(result.locus_loglik - exact.locus_loglik) < 2 * result.locus_se
    assert 0.9 < within.mean() < 0.99
    assert abs(result.loglik - exact.loglik) < 3.5 * result.se


def test_seeds_agree_far_from_the_data():
    """With far more sites than the model expects, a misled look-ahead loses the right trees without a sign."""
    spectra = Spectra.from_counts(
        [[22, 2, 10, 4, 31, 0, 5, 0, 0, 43, 0, 0, 0, 0], [9, 8, 6, 40, 0, 0, 0, 0, 15, 0, 30, 0, 0, 0]]
    )
    results = [loglik(spectra, theta=5, growth=5, sampler="filter", particles=1024, seed=seed) for seed in range(10)]
    assert np.ptp([result.loglik for result in results]) < 1
    assert max(result.se for result in results) < 0.5


@pytest.mark.parametrize("sites", [0, 1, 5_000])
def test_two_sequences_are_geometric(sites):
    theta = 1 + sites / 2
    result = loglik(Spectra.from_counts([sites]), theta=theta, sampler="filter")
    assert result.loglik == pytest.approx(stats.geom.logpmf(sites + 1, 1 / (1 + theta)), abs=4 * result.se + 1e-3)


def test_5000_mutations():
    spectra = Spectra.from_counts([3_800, 1_200])
    result = loglik(spectra, theta=3_000, sampler="filter")
    assert abs(result.loglik - loglik(spectra, theta=3_000, sampler="exact").loglik) < 4 * result.se < 0.13


@pytest.mark.parametrize("n", [15, pytest.param(30, marks=pytest.mark.thorough)])
def test_no_mutation_in_a_larger_sample(n):
    theta = 3.0
    result = loglik(Spectra.from_counts([0] * (n - 1)), theta=theta, sampler="filter")
    expected = special.gammaln(n) + special.gammaln(1 + theta) - special.gammaln(n + theta)
    assert abs(result.loglik - expected) < 4 * result.se < 0.05


def test_thousands_of_mutations_keep_the_weights_even():
    spectra = Spectra.from_counts([594, 2_549, 0, 827, 0, 0, 0])
    results = [loglik(spectra, theta=2_000, sampler="filter", particles=1024, seed=seed) for seed in range(3)]
    assert max(result.se for result in results) < 0.1 and np.ptp([result.loglik for result in results]) < 0.2
