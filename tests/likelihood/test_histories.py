"""Every history and flaw, against brute force or exact values."""

from functools import cache

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxsfs import Bottleneck, EpochRates, InputError, Intensity, Piecewise, Spectra, loglik, scan
from tests.reference.brute import brute_loglik
from tests.reference.tables import exact_rows

COUNTS, THETA = [3, 1, 0, 2], 4.0
QUANTILES = stats.norm.ppf((np.arange(8) + 0.5) / 8)
ALL_FLAWS = {"theta_shape": 1.5, "misorientation": 0.15, "epoch_betas": [-1.8], "beta": 4}
SAME_FLAWS = {"shape": 1.5, "flip": 0.15, "betas": [(-1.8, 4.0)]}


def cycle(t, depth):
    return t + depth * (1 - jnp.cos(8 * t)) / 8


def steps(t):
    return np.select(
        [t < 0.1, t < 0.4], [np.exp(-5 * t), 0.2 * np.exp(6 * (np.minimum(t, 1) - 0.1))], 3 * np.exp(-(t - 0.4))
    )


def dip(t):
    return np.where((t > 0.1) & (t < 0.3), 0.05, 1)


CASES = {
    "bottleneck": ({"history": Bottleneck(0.05, 0.1, duration=0.2)}, {"size": dip}),
    "pieces": ({"history": Piecewise([0.1, 0.4], [0.2, 3], [5, -6, 1])}, {"size": steps}),
    "continuous": ({"history": Piecewise([0.2], growths=[8, 0])}, {"size": lambda t: np.exp(-8 * np.minimum(t, 0.2))}),
    "intensity": ({"history": Intensity(cycle, depth=0.9)}, {"size": lambda t: 1 / (1 + 0.9 * np.sin(8 * t))}),
    "rates": ({"history": EpochRates([0.4, 9, 2])}, {"rates": [0.4, 9, 2, 2 * 10 / 6]}),
    "beta by locus": (
        {"beta": -1, "beta_spread": 2},
        {"betas": [(np.exp(2 * z) - 2,) for z in QUANTILES / QUANTILES.std()]},
    ),
    "all flaws": (ALL_FLAWS, SAME_FLAWS),
}


@cache
def under_the_plain_model():
    return brute_loglik(COUNTS, THETA)


def sampled(spectra, **model):
    return loglik(spectra, theta=THETA, **model, sampler="filter", error=0.008)


def distance(result, reference):
    return abs(result.loglik - reference[0]) / np.hypot(result.se, reference[1])


@pytest.mark.parametrize("case", [*list(CASES)[:-1], pytest.param("all flaws", marks=pytest.mark.thorough)])
def test_each_model_agrees_with_brute_force(case):
    model, same = CASES[case]
    result = sampled(Spectra.from_counts(COUNTS), **model)
    assert distance(result, brute_loglik(COUNTS, THETA, **same)) < 4
    assert distance(result, under_the_plain_model()) > 4


@pytest.mark.parametrize("lacking", [{"shape": None}, {"flip": 0}, {"betas": [(4.0,)]}])
@pytest.mark.thorough
def test_each_flaw_matters(lacking):
    assert (
        distance(sampled(Spectra.from_counts(COUNTS), **ALL_FLAWS), brute_loglik(COUNTS, THETA, **SAME_FLAWS | lacking))
        > 4
    )


@pytest.mark.parametrize("case", ["bottleneck", "pieces", "continuous"])
def test_the_exact_solver_agrees_with_brute_force(case):
    model, same = CASES[case]
    result = loglik(Spectra.from_counts(COUNTS).variable(), theta=THETA, **model, sampler="exact")
    assert result.se == 0 and distance(result, brute_loglik(COUNTS, THETA, **same, variable=True)) < 4


@pytest.mark.parametrize(
    ("counts", "n", "omitted", "variable", "model", "same"),
    [
        ([0, 1, 0, 2], None, (1,), False, {"growth": 2}, {"size": lambda t: np.exp(-2 * t)}),
        ([0, 0, 1, 0], None, (1, 2), True, {"beta": -1.5}, {"betas": [(-1.5,)]}),
        ([0, 2, 1], 6, (1,), True, *CASES["bottleneck"]),
        ([1, 0, 0, 0], None, (), True, *CASES["bottleneck"]),
        pytest.param([0, 1, 0, 2], None, (1,), True, ALL_FLAWS, SAME_FLAWS, marks=pytest.mark.thorough),
    ],
)
def test_omitted_classes_and_variable_loci(counts, n, omitted, variable, model, same):
    spectra = Spectra.from_counts(counts, n=n, folded=n is not None).omit(omitted)
    result = sampled(spectra.variable() if variable else spectra, **model)
    assert distance(result, brute_loglik(counts, THETA, n=n, omitted=omitted, variable=variable, **same)) < 4
    assert distance(result, brute_loglik(counts, THETA, n=n, omitted=omitted, variable=not variable, **same)) > 4


def test_pieces_of_growth_match_plain_growth():
    spectra = Spectra.from_counts([[5, 2, 0, 0, 1, 0, 2], [0] * 7, [1, 0, 0], [30, 12]], lengths=[1, 2, 3, 4])
    pieces = Piecewise([0.03, 0.2], growths=[7, 7, 7])
    plain, pieced = (loglik(spectra, theta=9, **m, sampler="exact") for m in ({"growth": 7}, {"history": pieces}))
    assert pieced.locus_loglik == pytest.approx(plain.locus_loglik, abs=1e-6)


@pytest.mark.thorough
def test_the_bottleneck_table_and_its_errors(shared_data):
    rows = exact_rows(shared_data, bottlenecks=True)
    for spectra, point, expected in rows:
        assert loglik(spectra, **point, sampler="exact").loglik == pytest.approx(expected, abs=1e-7)
    runs = [(loglik(s, **p, sampler="filter", seed=seed), e) for seed, (s, p, e) in enumerate(2 * rows)]
    errors, reported = np.array([(abs(result.loglik - expected), result.se) for result, expected in runs]).T
    assert errors.max() < 0.15
    assert stats.binomtest(np.sum(errors < 2 * reported + 1e-5), len(runs), 0.95).pvalue > 0.001


def test_a_scan_with_a_bottleneck_matches_exact_values():
    spectra, options = Spectra.from_counts([COUNTS, [8, 0, 1, 0]]), {"theta": [2, 4, 9], "beta": [-1, 2]}
    found, exact = (scan(spectra, **options, **CASES["bottleneck"][0], sampler=s) for s in ("filter", "exact"))
    assert np.all(np.abs(found.loglik - exact.loglik) < 4.5 * found.se) and found.best_se < 0.05
    assert found.best.history == exact.best.history is not None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Bottleneck(0.1, 0.3, 0.2), "must not be less than bottleneck_start"),
        (lambda: Bottleneck(0, 0.1, 0.2), "bottleneck_size must be positive"),
        (lambda: Piecewise([0.3, None, 0.2], [1, 1, 1]), "time_3"),
        (lambda: Piecewise([0.1], growths=[1, -1]), "growth_1"),
        (lambda: Intensity(lambda t: 1 - jnp.exp(-t)), "without bound"),
        (lambda: Intensity(lambda t: t if t < 1 else 2 * t - 1), "jax.numpy"),
        (lambda: loglik(Spectra.from_counts(COUNTS), theta=1, history=Bottleneck()), "needs a value"),
        (lambda: loglik(Spectra.from_counts(COUNTS), theta=1, growth=1, history=Bottleneck(1, 1, 1)), "of its own"),
        (lambda: loglik(Spectra.from_counts(COUNTS), theta=1, theta_shape=2, sampler="exact"), "use the filter"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
