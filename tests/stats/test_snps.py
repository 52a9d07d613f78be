import jax.numpy as jnp
import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.io.diyabc.results import read_observed
from jaxsfs.io.diyabc.snps import read_diyabc_snps
from jaxsfs.stats.backend import JaxBackend
from jaxsfs.stats.snps import SnpStatistics
from tests.reference.snp_statistics import statistic

PROJECTS = "paper-indseq-choice paper-indseq-estimate paper-poolseq-choice paper-poolseq-estimate toy3-missing"
PROJECTS += " toy3-six-samples-missing toy4-five-pools toy5 toy5-missing"


def random_snps(samples, pools, seed=0, loci=40):
    """With empty and one-copy samples."""
    random = np.random.default_rng(seed)
    sizes = random.integers(0, 7, (samples, loci), dtype=np.int32)
    counts = random.binomial(sizes, random.beta(0.5, 0.5, loci)).astype(np.int32)
    if pools:
        return abc.Snps(abc.Design.of_pools([10, 1, 4, 30, 7, 2][:samples], loci, depth=sizes), counts)
    return abc.Snps(abc.Design(tuple("abcdef"[:samples]), np.full(loci, "A"), sizes), counts)


@pytest.mark.parametrize("pools", [False, True])
@pytest.mark.parametrize("samples", [1, 2, 3, 4, 5])
def test_every_statistic_equals_its_definition(samples, pools):
    snps = random_snps(samples, pools)
    copies = snps.design.copies[:, 0].tolist() if pools else None
    for name, value in abc.observe(snps).items():
        assert value == pytest.approx(statistic(name, snps.counts, snps.design.observations, copies), abs=1e-12), name


def test_column_counts_are_diyabcs():
    assert [len(SnpStatistics(samples).names) for samples in (3, 4, 5, 6)] == [50, 130, 292, 572]


@pytest.mark.parametrize("pools", [False, True])
def test_order_of_loci_and_choice_of_allele_do_not_matter(pools):
    snps = random_snps(6, pools, loci=3000)
    random = np.random.default_rng(1)
    swapped = np.where(random.random(3000) < 0.5, snps.design.observations - snps.counts, snps.counts)
    other = abc.Snps(snps.design, swapped).take(random.permutation(3000))
    assert abc.observe(other) == pytest.approx(abc.observe(snps), abs=1e-12)


def test_single_precision_in_jax_agrees():
    snps, statistics = random_snps(4, True, loci=2000), SnpStatistics(4)
    tables = (jnp.asarray(table, np.float32) for table in (snps.counts, snps.design.depths, snps.design.copies))
    np.testing.assert_allclose(
        statistics.finish(statistics.sums(*tables, JaxBackend())), statistics.of(snps), atol=2e-5
    )


def assert_matches(ours, folder):
    theirs = read_observed(folder / "statobsRF.txt")
    assert list(ours) == list(theirs)
    digits = 5.1e-9 if folder.name.startswith("paper") else 1e-13
    for name, value in theirs.items():
        repeats_loci = name.startswith(("FST2v", "FST3v", "FST4v", "FSTGv"))
        assert ours[name] == (pytest.approx(value, rel=0.5) if repeats_loci else pytest.approx(value, abs=digits)), name


@pytest.mark.parametrize("name", PROJECTS.split())
def test_observed_statistics_are_diyabcs(name, shared_data):
    assert_matches(abc.observe(shared_data / "diyabc" / name), shared_data / "diyabc" / name)


@pytest.mark.parametrize("name", ["pparva-easteurope", "pparva-global"])
def test_only_diyabcs_filter_separates_us_where_it_keeps_fixed_loci(name, shared_data):
    """DIYABC compares genotypes with a first one, for which it may still hold the previous locus's."""
    folder = shared_data / "diyabc" / name
    snps = read_diyabc_snps(next(folder.glob("ABC*")))
    kept, first = [], None
    for locus, column in enumerate(snps.genotypes[np.argsort(snps.design.individuals.samples, kind="stable")].T):
        first = column[0] if column[0] >= 0 or first is None else first
        if ((column[1:] >= 0) & (column[1:] != first)).any():
            kept.append(locus)
    used = len(abc.load_project(folder).design.kinds)
    assert len(kept) > used
    assert_matches(abc.observe(snps.take(np.array(kept[:used]))), folder)
