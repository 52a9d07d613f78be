"""What a fit with no options does about uneven rates, recombination and histories other than growth."""

import json
from dataclasses import replace

import msprime
import numpy as np
import pytest
from scipy import stats

import jaxsfs
from jaxsfs import Spectra, fit, read_spectra
from jaxsfs.cli.main import main
from jaxsfs.inference.fitting.dependence import SiteDependence
from jaxsfs.inference.linkage import choose_likelihood
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.precision import Precision
from tests.reference.genomes import RATE, SIZE, contigs, vcf_text

UNITS = jaxsfs.Units(RATE)
DECLINE = msprime.Demography.isolated_model([3_000])
DECLINE.add_population_parameters_change(1_500, initial_size=20_000)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(genome, **options):
        path = tmp_path_factory.mktemp("genome") / "a.vcf"
        path.write_text(vcf_text(genome, **options))
        return path

    return save


@pytest.fixture(scope="module")
def declined(saved):
    return saved(contigs(1, 3, 1_500_000, history=DECLINE))


@pytest.fixture
def command(capsys):
    def run(*words):
        assert main([*map(str, words), "--quiet"]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in words else printed

    return run


def holds(interval, value):
    return interval[0] <= value <= interval[1]


def test_uneven_rates_do_not_hide_growth():
    history = msprime.Demography.isolated_model([SIZE], growth_rate=[3 / (2 * SIZE)])
    genome = contigs(1, 120, 15_000, 3, history, recombination=0, shape=2)
    spectra = Spectra.from_counts([np.bincount(c.haplotypes.sum(1), minlength=6)[1:6] for c in genome])
    result, equal = (fit(spectra, free=["theta", "growth"], theta_shape=shape) for shape in (None, np.inf))
    assert result.likelihood == "full" and holds(result.intervals["growth"], 3) and not result.warnings
    assert holds(result.intervals["theta_shape"], 2) and holds(result.intervals["theta"], 12)
    assert equal.intervals["growth"][1] < 3 and "theta_shape" not in equal.model.values


def test_a_decline_is_found_and_named(declined, command):
    found = command("fit", declined, "--mutation-rate", RATE, "--json")
    assert (found["history"], found["model"]["beta"]) == ("decline", 0) and found["check"]["p_value"] > 0.05
    assert found["units"]["N0"]["high"] < 10_000 < found["units"]["size_1"]["low"] < 20_000
    assert found["compared"]["growth"]["delta_aic"] > 20 and "bottleneck" in found["compared"]


def test_a_named_history_stays_and_its_misfit_comes_first(declined, command):
    assert command("fit", declined, "--free", "theta").startswith("Warning: The model does not fit")
    result = fit(read_spectra(declined), growth=0)
    assert result.history == "constant" and not result.compared and result.warnings[0] == result.check.verdict


def test_every_command_follows_the_fit(declined, command):
    compared = command("compare", declined, "--models", "constant,growth,step", "--json")
    assert (compared["best"], compared["likelihood"]) == ("step", "composite")
    scanned = command("scan", declined, "--theta", "9:13:5", "--growth", "0,1", "--json")
    point = ["--theta", scanned["best"]["theta"], "--growth", scanned["best"]["growth"]]
    at_best = command("loglik", declined, *point, "--likelihood", "auto", "--json")
    assert scanned["likelihood"] == at_best["likelihood"] == "composite"
    assert scanned["best"]["loglik"] == pytest.approx(at_best["loglik"])
    assert not choose_likelihood(read_spectra(declined), "auto", Precision("filter", None, None, 0, False))[0]


def test_a_composite_scan_of_variable_loci_is_in_proportion_to_each_point():
    spectra = Spectra.from_counts([[1, 0, 0], [2, 1, 0], [0, 0, 3]] * 4, lengths=[5, 10, 20] * 4).variable()
    surface = jaxsfs.scan(spectra, theta=[1, 3], growth=[0, 2], likelihood="composite").loglik[..., 0]
    each = [[jaxsfs.loglik(spectra, theta=t, growth=g, likelihood="composite").loglik for g in (0, 2)] for t in (1, 3)]
    drops, own = np.max(each) - each, surface.max() - surface
    assert surface.max() == pytest.approx(np.max(each)) and own == pytest.approx(drops * own.max() / drops.max())


def test_a_composite_scan_gives_the_interval_of_the_fit(declined):
    result = fit(spectra := read_spectra(declined), free="theta")
    heights = jaxsfs.scan(spectra, theta=[result.model.theta, *result.intervals["theta"]]).loglik.ravel()
    assert heights[0] - heights[1:] == pytest.approx([1.92, 1.92], rel=0.15)


def test_shards_use_the_likelihood_of_the_plain_scan(declined, tmp_path):
    spectra, grid, paths = read_spectra(declined), {"theta": [9, 11], "growth": [0, 1, 2]}, [tmp_path / x for x in "ab"]
    for number, path in enumerate(paths, 1):
        jaxsfs.scan_shard(spectra, (number, 2), path, **grid)
    merged = jaxsfs.scan(spectra, **grid, shards=paths)
    assert merged.likelihood == "composite" and merged.loglik == pytest.approx(jaxsfs.scan(spectra, **grid).loglik)
    with pytest.raises(jaxsfs.InputError, match="only with --likelihood composite"):
        jaxsfs.scan(spectra, **grid, shards=paths, likelihood="full")
    with pytest.raises(jaxsfs.InputError, match="another scan"):
        jaxsfs.scan(spectra[1:], **grid, shards=paths)


def test_a_fit_ties_with_itself(declined):
    assert jaxsfs.compare([fit(read_spectra(declined), free="theta")] * 2).weights == [0.5, 0.5]


def test_a_stretch_of_larger_size_is_no_bottleneck(declined):
    spectra = read_spectra(declined)
    names = [fit(spectra, history=jaxsfs.Bottleneck(size, 0.1, 0.5)).history for size in (0.3, 3)]
    assert names == ["bottleneck", "boom"]


def test_the_variance_along_a_contig_includes_distant_linkage():
    """Sums with the coalescent's correlation, over 100 windows of ρ = 3. Its tail holds much of their variance."""
    rho, rng, sets = 3 * np.abs(np.arange(100)[:, None] - np.arange(100)), np.random.default_rng(1), 2_000
    terms = rng.multivariate_normal(np.zeros(100), (rho + 18) / (rho**2 + 13 * rho + 18), sets)
    windows = Spectra.from_counts(np.ones((100, 3)), names=[f"chr1:{10 * k + 1}-{10 * k + 10}" for k in range(100)])
    dependence = SiteDependence(windows, Field(windows), jaxsfs.Model(1))
    spreads = [dependence.spread(lambda *_, own=own: own) for own in terms]
    held = np.abs(terms.sum(axis=1)) <= [spread.quantile * spread.variance**0.5 for spread in spreads]
    unlinked = np.abs(terms.sum(axis=1)) <= 1.98 * 10 * terms.std(axis=1, ddof=1)
    # One contig cannot show all of that tail, so these hold 90%, and not 95%. Mutation's noise dilutes it in real data.
    assert [stats.binomtest(own.sum(), sets, 0.9, "less").pvalue > 0.005 for own in (held, unlinked)] == [True, False]


def test_an_interval_allows_for_a_decline_that_few_loci_cannot_prove(saved):
    spectra = read_spectra(saved(contigs(2, 10, 5_000, history=DECLINE)))
    unnamed, named = (fit(spectra, free=free) for free in (None, ["theta", "growth"]))
    assert unnamed.history == "growth" and unnamed.estimates == pytest.approx(named.estimates)
    assert jaxsfs.in_units(unnamed, UNITS)["N0"].low < 3_000 < jaxsfs.in_units(named, UNITS)["N0"].low


@pytest.mark.thorough
def test_twenty_short_loci_hold_the_size_after_a_decline(saved):
    results = [fit(read_spectra(saved(contigs(seed, 20, 5_000, history=DECLINE)))) for seed in range(1, 61)]
    held = sum(holds(jaxsfs.in_units(result, UNITS)["N0"][1:3], 3_000) for result in results)
    assert stats.binomtest(held, len(results), 0.92, "less").pvalue > 0.005


@pytest.mark.thorough
def test_the_exact_solver_gives_way_to_uneven_rates():
    options = {"free": "theta", "sampler": "exact"}
    even, uneven = (jaxsfs.simulate(n=4, loci=100, theta=2, theta_shape=shape, seed=1) for shape in (None, 1))
    assert fit(even, **options).se == 0 and holds(fit(uneven, **options).intervals["theta_shape"], 1)


def test_a_spectrum_with_every_class_is_not_one_genealogy():
    spectra, precision = (
        [Spectra.from_counts(np.full(n - 1, 10)) for n in (12, 60)],
        Precision(None, None, None, 0, False),
    )
    assert [choose_likelihood(own, "auto", precision)[0] for own in spectra] == [False, True]


def test_a_bootstrap_is_given_in_real_units(declined, command):
    found = command("fit", declined, "--free", "theta", "--mutation-rate", RATE, "--bootstrap", 40, "--json")
    scale = found["units"]["N0"]["estimate"] / found["estimates"]["theta"]
    assert found["bootstrap"]["units"]["intervals"]["N0"] == pytest.approx(
        np.array(found["bootstrap"]["intervals"]["theta"]) * scale
    )


@pytest.mark.parametrize("sets", [8, pytest.param(60, marks=pytest.mark.thorough)])
def test_one_recombining_contig_gives_its_size(sets, saved):
    results = [fit(read_spectra(saved(contigs(seed, 1, 400_000)))) for seed in range(1, sets + 1)]
    sizes = np.array([jaxsfs.in_units(result, UNITS)["N0"][:3] for result in results])
    held = np.sum((sizes[:, 1] <= SIZE) & (sizes[:, 2] >= SIZE))
    assert stats.binomtest(held, sets, 0.95, "less").pvalue > 0.005 and np.median(sizes[:, 2]) < 2 * SIZE
    assert all(result.likelihood == "composite" for result in results)


def test_a_lone_haploid_locus_is_one_genealogy_unless_that_changes_along_it(saved, tmp_path):
    def is_composite(recombination, rate):
        trees = msprime.sim_ancestry(
            30, ploidy=1, sequence_length=2_000, recombination_rate=recombination, random_seed=2
        )
        rows = msprime.sim_mutations(trees, rate, random_seed=2).alignments(reference_sequence="A" * 2_000)
        (path := tmp_path / "a.fasta").write_text("".join(f">{k}\n{row}\n" for k, row in enumerate(rows)))
        jaxsfs.write_spectra(spectra := read_spectra(path), table := tmp_path / "a.csv", overwrite=True)
        stored, spaced = read_spectra(table), read_spectra(path, window=1_900, spacing=100)
        assert spectra.four_gamete_failures and (len(stored), len(spaced), stored.sites) == (1, 1, spectra.sites)
        assert (
            np.array_equal(stored.pieces.counts, spectra.pieces.counts) and stored.pieces.names == spectra.pieces.names
        )
        precision = Precision(None, None, None, 0, False)
        return {choose_likelihood(own, "auto", precision)[0] for own in (spectra, stored, spaced)}

    assert is_composite(0, 0.04) == {False} and is_composite(0.005, 0.015) == {True}


def test_many_short_loci_take_the_composite_likelihood_unless_rates_are_equal():
    spectra = Spectra.from_counts(np.random.default_rng(0).poisson([0.2, 0.1, 0.07], (1_000, 3)))
    assert [fit(spectra, free="theta", theta_shape=x).likelihood for x in (None, np.inf)] == ["composite", "full"]
    assert [jaxsfs.scan(spectra, theta=0.2, theta_shape=x).likelihood for x in (None, np.inf)] == ["composite", "full"]


def test_a_composite_scan_uses_a_total_length_as_the_fit_does():
    spectra = Spectra.from_counts(np.random.default_rng(0).poisson([0.6, 0.3, 0.2], (200, 3)), lengths=100).variable()
    theta = fit(spectra := replace(spectra, length_source="total"), free="theta").model.theta
    assert jaxsfs.scan(spectra, theta=theta * np.array([0.98, 1, 1.02])).best.theta == pytest.approx(theta)


@pytest.mark.thorough
def test_slow_recombining_loci_are_no_outliers(saved, command):
    history = msprime.Demography.isolated_model([SIZE], growth_rate=[10 / (2 * SIZE)])
    path = saved(contigs(1, 300, 30_000, history=history, shape=2))
    usual, equal = (command("outliers", path, "--json", *options) for options in ([], ["--theta-shape", "inf"]))
    assert usual["likelihood"] == "composite" and len(usual["outliers"]) <= 1 and len(equal["outliers"]) > 10
