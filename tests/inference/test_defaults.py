"""What a fit with no options does about uneven rates, recombination and histories other than growth."""

import json

import msprime
import numpy as np
import pytest
from scipy import stats

import jaxsfs
from jaxsfs import Spectra, fit, read_spectra
from jaxsfs.cli.main import main
from jaxsfs.inference.linkage import choose_likelihood
from jaxsfs.likelihood.precision import Precision
from tests.reference.genomes import RATE, SIZE, contigs, vcf_text

UNITS = jaxsfs.Units(RATE)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(genome, **options):
        path = tmp_path_factory.mktemp("genome") / "a.vcf"
        path.write_text(vcf_text(genome, **options))
        return path

    return save


@pytest.fixture(scope="module")
def declined(saved):
    history = msprime.Demography.isolated_model([3_000])
    history.add_population_parameters_change(1_500, initial_size=20_000)
    return saved(contigs(1, 3, 1_500_000, history=history))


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


def test_a_composite_scan_of_variable_loci_matches_each_point():
    spectra = Spectra.from_counts([[1, 0, 0], [2, 1, 0], [0, 0, 3]], lengths=[5, 10, 20]).variable()
    surface = jaxsfs.scan(spectra, theta=[1, 3], growth=[0, 2], likelihood="composite").loglik[..., 0]
    each = [[jaxsfs.loglik(spectra, theta=t, growth=g, likelihood="composite").loglik for g in (0, 2)] for t in (1, 3)]
    assert surface == pytest.approx(np.array(each))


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
        spectra = read_spectra(path)
        assert spectra.four_gamete_failures
        return choose_likelihood(spectra, "auto", Precision(None, None, None, 0, False))[0]

    assert not is_composite(0, 0.04) and is_composite(0.005, 0.015)


def test_many_short_loci_take_the_composite_likelihood_unless_rates_are_equal():
    spectra = Spectra.from_counts(np.random.default_rng(0).poisson([0.2, 0.1, 0.07], (1_000, 3)))
    assert [fit(spectra, free="theta", theta_shape=x).likelihood for x in (None, np.inf)] == ["composite", "full"]
