"""Filters of rare alleles and of call rates: stated, or found in the data."""

import msprime
import numpy as np
import pytest

import jaxsfs
from jaxsfs import InputError, abc
from jaxsfs.data.snps import Individuals
from jaxsfs.data.upstream_filter import with_upstream_filter
from tests.reference.projects import GENOTYPES, POOLS

PROJECT = """
[data]
file = "calls.vcf"
{}
[priors]
N = "loguniform(1000, 10000)"
t = "loguniform(10, 3000)"
[[scenario]]
sizes = {{ P0 = "N", P1 = "N" }}
events = "0 sample P0\\n0 sample P1\\nt merge P0 P1"
"""


def snps_of(genotypes, populations=2):
    samples = np.arange(len(genotypes)) * populations // len(genotypes)
    people = Individuals(tuple(f"i{i}" for i in range(len(samples))), np.full(len(samples), "F"), samples)
    labels, kinds = [f"P{i}" for i in range(populations)], np.full(genotypes.shape[1], "A")
    return abc.Snps.of_genotypes(labels, people, kinds, genotypes.astype(np.int8))


def genotypes_of(demography, individuals, loci, random, trees=30):
    """Unlinked SNPs on branches of msprime's trees. A tree serves again with each population's tips shuffled."""
    samples, masks, lengths = dict.fromkeys(range(demography.num_populations), individuals), [], []
    seed = random.integers(1, 2**31)
    for ts in msprime.sim_ancestry(samples, demography=demography, num_replicates=trees, random_seed=seed):
        below = np.eye(ts.num_nodes, ts.num_samples, dtype=np.int8)
        for parent, child in zip(ts.edges_parent.tolist(), ts.edges_child.tolist(), strict=True):
            below[parent] += below[child]
        masks.append(below[ts.edges_child])
        lengths.append(ts.nodes_time[ts.edges_parent] - ts.nodes_time[ts.edges_child])
    copies = random.choice(np.concatenate(masks), loci, p=np.concatenate(lengths) / np.concatenate(lengths).sum()).T
    copies = np.concatenate([random.permuted(own, axis=0) for own in np.split(copies, len(samples))])
    return copies[::2] + copies[1::2]


def split(time=500, size=5000):
    demography = msprime.Demography.isolated_model([size, size])
    demography.add_mass_migration(time, source=1, dest=0, proportion=1)
    return demography


@pytest.fixture(scope="module")
def complete():
    return genotypes_of(split(), 10, 2000, np.random.default_rng(1))


def with_gaps(genotypes, random, most=0.4):
    return np.where(random.random(genotypes.shape) < most * random.random(genotypes.shape[1]), -1, genotypes)


def filtered(snps, mac=1, maf=0.0):
    return snps.take(np.flatnonzero((snps.minor >= mac) & (snps.minor >= maf * snps.design.observations.sum(0))))


def pooled(snps, depth, random):
    design = abc.Design.of_pools(
        snps.design.copies[:, 0], len(snps.minor), depth=random.poisson(depth, snps.counts.shape)
    )
    return abc.Snps(design, random.binomial(design.depths, snps.counts / design.copies).astype(np.int32))


@pytest.mark.parametrize("name", ["d.vcf", "d.snp"])
@pytest.mark.parametrize(
    ("gaps", "applied", "text"),
    [
        (0, {}, "MAF 0"),
        (0, {"maf": 0.1}, "MAF 0.1"),
        (0, {"mac": 2}, "MAC 2"),
        (0.4, {"mac": 3}, "MAC 3"),
        (0.4, {"maf": 0.1}, "MAF 0.1"),
    ],
)
def test_the_filter_is_found_and_stated(gaps, applied, text, name, complete, tmp_path):
    snps = filtered(snps_of(with_gaps(complete, np.random.default_rng(2), gaps)), **applied)
    abc.write_snps(snps, tmp_path / name)
    read = abc.read_snps(tmp_path / name)
    assert read.design.filter_text == text and not read.dropped
    assert [text in note for note in read.notes] == [True] * bool(applied)
    assert not abc.read_snps(tmp_path / name, **applied).notes
    assert abc.read_snps(tmp_path / name, detect_filter=False).design.filter_text == "MAF 0"


def test_calls_masked_after_the_filter_do_not_hide_it(complete):
    snps = snps_of(with_gaps(filtered(snps_of(complete), mac=3).genotypes, np.random.default_rng(3), 0.1))
    assert snps.minor.min() < 3 and with_upstream_filter(snps).design.filter_text == "MAC 3"


def test_inbred_lines_are_counted_as_lines(complete):
    lines = snps_of(2 * np.random.default_rng(4).binomial(1, complete / 2))
    assert not with_upstream_filter(lines).notes
    assert with_upstream_filter(filtered(lines, maf=0.1)).design.least_minor[0] in (3, 4)


def test_a_filter_over_individuals_that_are_left_out(complete, tmp_path):
    abc.write_snps(filtered(snps_of(complete), mac=3), tmp_path / "a.vcf")
    part = abc.read_snps(tmp_path / "a.vcf", samples=["P1"])
    assert part.design.mac == part.minor.min() == 3 and "over all its individuals" in part.notes[-1]
    abc.write_snps(filtered(snps_of(complete), maf=0.2), tmp_path / "b.vcf")
    with pytest.raises(InputError, match=r"b.vcf: .*filtered \(MAF 0.2\) over more individuals"):
        abc.read_snps(tmp_path / "b.vcf", samples=["P1"])


@pytest.mark.parametrize(("applied", "text"), [({"mac": 5}, "MRC 5"), ({"maf": 0.1}, "MAF 0.1, MRC 1")])
def test_pools(applied, text, complete):
    snps = filtered(pooled(snps_of(complete), 30, np.random.default_rng(5)), **applied)
    assert with_upstream_filter(snps).design.filter_text == text


@pytest.mark.parametrize("count", [40, pytest.param(600, marks=pytest.mark.thorough)])
def test_clean_data_are_left_alone(count):
    random, changed = np.random.default_rng(6), 0
    for _ in range(count):
        time, size, past = 10 ** random.uniform([1, 2, 2], [5.5, 4.3, 4.3])
        demography = split(time, size)
        demography.add_population_parameters_change(time * random.random(), initial_size=past)
        demography.add_instantaneous_bottleneck(time / 2, population=1, strength=size * random.choice([0.01, 2]))
        demography.sort_events()
        genotypes = genotypes_of(demography, random.choice([2, 5, 12]), int(10 ** random.uniform(1, 3.5)), random)
        gapped = snps_of(with_gaps(genotypes, random, random.choice([0, 0.4])), random.choice([1, 2]))
        pools = pooled(snps_of(genotypes), random.choice([10, 100]), random)
        changed += sum(bool(with_upstream_filter(snps).notes) for snps in (gapped, pools))
    assert changed <= 0.01 * 2 * count


def test_stated_filters(tmp_path):
    (tmp_path / "calls.vcf").write_text(GENOTYPES.replace("<MAF=0.15>", "").replace("2 0 1 1 0", "9 0 1 1 0"))

    def dropped(keys):
        (tmp_path / "project.toml").write_text(PROJECT.format(keys))
        return abc.load_project(tmp_path).snps.dropped

    assert dropped("mac = 2") == {"monomorphic": 1, "below MAC": 2}
    assert dropped("call_rate = 0.75") == dropped("sample_call_rate = 0.5") == {"monomorphic": 1}
    assert dropped("call_rate = 1") == dropped("sample_call_rate = 0.6") == {"monomorphic": 1, "below the call rate": 2}
    with pytest.raises(InputError, match="call_rate must be a share from 0 to 1"):
        dropped("call_rate = 80")
    (tmp_path / "pools.snp").write_text(POOLS.replace("11 0 4 4", "0 0 4 4"))
    pools = abc.read_snps(tmp_path / "pools.snp", call_rate=1, mac=2)
    assert pools.dropped["below the call rate"] == 1 and pools.notes == ["MAC has no effect on these data."]


def test_a_count_and_a_frequency_give_the_simulator_the_same_filter():
    designs = [abc.Design.of_individuals([10, 10], 50, **given) for given in ({"mac": 4}, {"maf": 0.1})]
    assert [design.least_minor.tolist() for design in designs] == [[4] * 50] * 2


@pytest.mark.thorough
@pytest.mark.parametrize("applied", [{"maf": 0.1}, {"mac": 3}])
def test_a_filter_upstream_does_not_bias_the_estimates(applied, tmp_path):
    random = np.random.default_rng(7)
    genotypes = with_gaps(genotypes_of(split(), 10, 1500, random, trees=5000), random, 0.2)
    abc.write_snps(filtered(snps_of(genotypes), **applied), tmp_path / "calls.vcf")
    (tmp_path / "project.toml").write_text(PROJECT.format(""))
    assert abc.simulate_snps(tmp_path, {"N": 5000, "t": 500}).minor.min() >= 3
    analysis = jaxsfs.run_abc(tmp_path, tmp_path / "run", records=2000, targets=["t/N"], progress=False)
    ratio = analysis.estimates["t/N"]
    assert 0.05 < ratio.q05 < 0.1 < ratio.q95 < 0.15
