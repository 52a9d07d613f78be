"""Genomes of a known size, each spoilt in a way that real files are. The default must give that size, or none."""

import json
from dataclasses import replace

import msprime
import numpy as np
import pytest

import jaxsfs
from jaxsfs import InputError, read_spectra
from jaxsfs.cli.main import main
from tests.reference.genomes import RATE, SIZE, changed_by_the_audit, contigs, vcf_text

UNITS = jaxsfs.Units(RATE)


@pytest.fixture(scope="module", params=[(10, 2, 1_500_000), (24, 5, 400_000)], ids=["long contigs", "short contigs"])
def genome(request):
    people, count, length = request.param
    return contigs(people, count, length, people)


@pytest.fixture(scope="module")
def tags():
    """Every other 100 bases of a genome, each as a contig."""
    (whole,) = contigs(3, 1, 1_200_000, recombination=2e-8)
    pieces = [whole.keep((whole.positions - 1) // 100 == k) for k in range(0, whole.length // 100, 2)]
    return [
        piece._replace(name=f"tag{k}", length=100, positions=(piece.positions - 1) % 100 + 1)
        for k, piece in enumerate(pieces)
    ]


def size_of(data, units=UNITS):
    """N₀ at constant size."""
    result = jaxsfs.fit(data, free="theta", likelihood="composite")
    return result.estimates["theta"] / (2 * units.locus_rate(result.origin.data) * units.ploidy_of(data))


def keep(genome, rule):
    return [contig.keep(rule(contig)) for contig in genome]


def sometimes(share, change):
    rng = np.random.default_rng(1)
    return lambda row: change(row) if rng.random() < share else row


def put(column, value):
    return lambda row: [*row[:column], value, *row[column + 1 :]]


def per_call(tags, share, bad, good):
    rng = np.random.default_rng(2)
    return lambda row: [*row[:8], tags, *(bad if rng.random() < share else f"{call}:{good}" for call in row[9:])]


def selfed(genome, share):
    """In each stretch of 20 kb, so many of the individuals have one haplotype twice."""
    rng, made = np.random.default_rng(3), []
    for contig in genome:
        haplotypes, people = contig.haplotypes.copy(), contig.haplotypes.shape[1] // 2
        same = (rng.random((contig.length // 20_000 + 1, people)) < share)[contig.positions // 20_000]
        haplotypes[:, 1::2] = np.where(same, haplotypes[:, ::2], haplotypes[:, 1::2])
        made.append(contig._replace(haplotypes=haplotypes))
    return keep(made, lambda c: c.minor > 0)


def small_chromosome(genome, name):
    people, history = genome[0].haplotypes.shape[1] // 2, msprime.Demography.isolated_model([0.4 * SIZE])
    return contigs(9, 1, 2_000_000, people, history)[0]._replace(name=name)


def with_males(contig):
    """Half of the individuals have one copy, which the caller wrote as a homozygote."""
    haplotypes = contig.haplotypes.copy()
    haplotypes[:, 1::4] = haplotypes[:, ::4]
    return keep([contig._replace(haplotypes=haplotypes)], lambda c: c.minor > 0)[0]


def uncalled_when_unseen(edit):
    """A site is not listed if only the missing calls would have shown it."""

    def edited(row):
        row = edit(row)
        return row if any("1" in call[:3] for call in row[9:]) else [""]

    return edited


SPOILT = {
    "centromere": lambda g: vcf_text(keep(g, lambda c: np.abs(c.positions / c.length - 0.5) > 0.2)),
    "many gaps": lambda g: vcf_text(keep(g, lambda c: c.positions % 130_000 < 80_000)),
    "failed filters": lambda g: vcf_text(g, sometimes(0.25, put(6, "LowQual"))),
    "a region fails": lambda g: vcf_text(g, lambda row: put(6, "q")(row) if int(row[1]) % 200_000 < 70_000 else row),
    "unused deletions": lambda g: vcf_text(g, sometimes(0.25, put(4, "G,*"))),
    "unused indels": lambda g: vcf_text(g, sometimes(0.25, put(4, "G,AT"))),
    "called deletions": lambda g: vcf_text(g, sometimes(0.25, lambda row: put(9, "2/2")(put(4, "G,*")(row)))),
    "several bases": lambda g: vcf_text(g, sometimes(0.25, lambda row: put(3, "AC")(put(4, "GT")(row)))),
    "no calls": lambda g: vcf_text(g, sometimes(0.25, lambda row: [*row[:9], *["./."] * len(row[9:])])),
    "zero depth": lambda g: vcf_text(g, per_call("GT:AD:DP:GQ", 0.3, "0/0:0,0:0:0", "0,10:10:0")),
    "little missing": lambda g: vcf_text(g, per_call("GT:DP", 0.015, "./.:.", "12")),
    "unseen sites": lambda g: vcf_text(g, uncalled_when_unseen(per_call("GT:DP", 0.2, "./.:0", "12"))),
    "failed calls": lambda g: vcf_text(g, per_call("GT:FT", 0.1, "0/0:lowGQ", "PASS")),
    "no singletons": lambda g: vcf_text(keep(g, lambda c: c.minor > 1)),
    "frequency filter": lambda g: vcf_text(keep(g, lambda c: c.minor >= 0.15 * c.haplotypes.shape[1])),
    "rare ones flagged": lambda g: vcf_text(g, lambda row: put(6, "MAF")(row) if is_singleton(row) else row),
    "inbred lines": lambda g: vcf_text(selfed(g, 1)),
    "selfing": lambda g: vcf_text(selfed(g, 0.5)),
    "inbred and filtered": lambda g: vcf_text(keep(selfed(g, 1), lambda c: c.minor > 2)),
    "Z": lambda g: vcf_text([*g, small_chromosome(g, "chrZ")]),
    "unnamed X": lambda g: vcf_text([*g, with_males(small_chromosome(g, "CM1234.1"))]),
    "no contig lines": lambda g: vcf_text(g, declared=False),
}


def is_singleton(row):
    return min(map("".join(row[9:]).count, "01")) == 1


@pytest.mark.parametrize("flaw", SPOILT)
def test_a_spoilt_genome_gives_its_size(flaw, genome, write):
    if flaw == "unnamed X" and genome[0].length < 500_000:
        pytest.skip("no autosome is long enough to tell it from inbreeding")
    path = write("a.vcf", SPOILT[flaw](genome))
    spectra = read_spectra(path)
    assert size_of(spectra) == pytest.approx(SIZE, rel=0.1)
    assert spectra.ploidy == 2 and spectra.length_source == "inferred"


@pytest.mark.parametrize("flaw", ["centromere", "no singletons", "inbred lines", "Z"])
def test_without_the_audit_the_size_is_wrong(flaw, genome, write):
    assert size_of(read_spectra(write("a.vcf", SPOILT[flaw](genome)), audit=False)) < 0.87 * SIZE


def test_a_filter_over_all_samples_is_seen_from_one_population(write):
    genome = keep(contigs(5, 2, 1_200_000, 30), lambda c: c.minor >= 3)
    popmap = write("pops.txt", "".join(f"s{k}\t{'AB'[k >= 10]}\n" for k in range(30)))
    spectra = read_spectra(write("a.vcf", vcf_text(genome)), popmap=popmap, pop="A")
    assert spectra.omitted == (1, 2, -1, -2) and size_of(spectra) == pytest.approx(SIZE, rel=0.1)


def test_an_outgroup_is_no_sign_of_a_filter(write):
    history = msprime.Demography.isolated_model([SIZE] * 3)
    history.add_population_split(20 * SIZE, derived=[0, 1], ancestral=2)
    path = write("a.vcf", vcf_text(contigs(6, 40, 20_000, {0: 6, 1: 1}, history)))
    assert not read_spectra(path, outgroup="s6").omitted and not read_spectra(path).omitted


def test_files_are_judged_together(genome, write):
    texts = [vcf_text([contig]) for contig in (*selfed(genome, 1), small_chromosome(genome, "X"))]
    spectra = read_spectra([write(f"{k}.vcf", text) for k, text in enumerate(texts)])
    assert spectra.n.max() == genome[0].haplotypes.shape[1] // 2 and size_of(spectra) == pytest.approx(SIZE, rel=0.1)


@pytest.mark.parametrize("ploidy", [1, 4])
def test_the_ploidy_is_the_width_of_the_genotypes(ploidy, write, tmp_path):
    genome = contigs(4, 2, 1_200_000 // ploidy, 8, ploidy=ploidy, rate=RATE * 2)
    spectra, units = read_spectra(write("a.vcf", vcf_text(genome, ploidy=ploidy))), jaxsfs.Units(RATE * 2)
    jaxsfs.write_spectra(spectra, tmp_path / "a.csv")
    assert size_of(read_spectra(tmp_path / "a.csv"), units) == pytest.approx(SIZE, rel=0.15)
    assert size_of(spectra, jaxsfs.Units(RATE * 2, ploidy=2)) == pytest.approx(size_of(spectra, units) * ploidy / 2)


def test_an_organelle_alone_has_one_copy(write):
    (contig,) = selfed(contigs(1, 1, 16_000, recombination=0), 1)
    spectra = read_spectra(write("a.vcf", vcf_text([contig._replace(name="chrM")])))
    assert (spectra.ploidy, spectra.n.tolist(), spectra.sites) == (1, [10], len(contig.positions))


@pytest.mark.parametrize(("width", "step"), [(120, 1_500), (400, 6_000), (2_000, 16_000)])
def test_mapped_tags_give_no_size_until_their_length_is_stated(width, step, genome, write):
    rng = np.random.default_rng(4)
    places = {c.name: np.arange(0, c.length - step, step) for c in genome}
    places = {name: starts + rng.integers(step - width, size=len(starts)) for name, starts in places.items()}

    def sequenced(contig):
        return (np.subtract.outer(contig.positions - 1, places[contig.name]) // width == 0).any(1)

    path = write("a.vcf", vcf_text(tagged := keep(genome, sequenced)))
    for window in (None, 10_000):
        spectra = read_spectra(path, window=window)
        assert "--mask" in UNITS.withheld(spectra) and not spectra.invariant_kept
    mask = write("m.bed", "".join(f"{name}\t{at}\t{at + width}\n" for name in places for at in places[name]))
    total = width * sum(map(len, places.values()))
    expected = sum(len(c.positions) for c in tagged) / (4 * RATE * total * np.sum(1 / np.arange(1, spectra.n[0])))
    assert expected == pytest.approx(SIZE, rel=0.15)
    for options in ({"mask": mask}, {"mask": mask, "window": 50_000}, {"total_length": total}, {"bed": mask}):
        assert size_of(stated := read_spectra(path, **options)) == pytest.approx(expected, rel=1e-3)
        assert stated.callable_bases == pytest.approx(total)


def test_unmapped_tags(tags, write, tmp_path):
    variable, total = [tag for tag in tags if len(tag.positions)], 100 * len(tags)
    right = size_of(read_spectra(write("all.vcf", vcf_text(tags))))
    assert right == pytest.approx(SIZE, rel=0.1)

    def stacks(row):
        return ["un", str(100 * int(row[0][3:]) + int(row[1])), f"{row[0][3:]}_{row[1]}", *row[3:]]

    for text in (vcf_text(variable), vcf_text(variable, declared=False), vcf_text(variable, stacks, declared=False)):
        spectra = read_spectra(path := write("a.vcf", text))
        assert len(spectra) == len(variable) and "--total-length" in UNITS.withheld(spectra)
        with pytest.raises(InputError, match="withheld"):
            size_of(spectra)
        jaxsfs.write_spectra(read_spectra(path, total_length=total), tmp_path / "a.csv", overwrite=True)
        assert size_of(read_spectra(tmp_path / "a.csv")) == pytest.approx(right, rel=1e-3)


def spaced(contig, distance):
    kept, last = np.zeros(len(contig.positions), bool), -distance
    for k, position in enumerate(contig.positions):
        if position - last >= distance:
            kept[k], last = True, position
    return kept


@pytest.mark.parametrize(
    "rule",
    [
        lambda c: spaced(c, 100),
        lambda c: spaced(c, 5_000),
        lambda c: np.diff(c.positions // 1_000, prepend=-1) > 0,
        lambda c: np.arange(len(c.positions)) % 5 == 0,
    ],
    ids=["100 bases apart", "5 kb apart", "first of a window", "every fifth"],
)
def test_thinned_snps_give_a_size_only_with_their_former_number(rule, genome, write):
    path, total = write("a.vcf", vcf_text(keep(genome, rule))), sum(c.length for c in genome)
    for options in ({}, {"total_length": total}):
        assert "--unthinned" in jaxsfs.Units(RATE, length=100).withheld(read_spectra(path, **options))
    restored = read_spectra(path, total_length=total, unthinned=sum(len(c.positions) for c in genome))
    assert size_of(restored) == pytest.approx(size_of(read_spectra(write("b.vcf", vcf_text(genome)))), rel=1e-3)


def test_one_snp_a_locus_has_the_law_of_a_site_chosen_from_each_genealogy():
    replicates = msprime.sim_ancestry(8, ploidy=1, num_replicates=6_000, random_seed=5)
    lengths = np.array([trees.allele_frequency_spectrum(mode="branch", polarised=True)[1:-1] for trees in replicates])
    shares = lengths / lengths.sum(1, keepdims=True)  # at this θ every genealogy has a site
    spectra = replace(jaxsfs.Spectra.from_counts(np.eye(7)), thinned=True)
    long, short = (np.exp(jaxsfs.loglik(spectra, theta=theta).locus_loglik) for theta in (50, 1e-3))
    errors = shares.std(0) / len(shares) ** 0.5
    assert np.abs((long - shares.mean(0)) / errors).max() < 4 < np.abs((short - shares.mean(0)) / errors).max()
    assert short == pytest.approx(1 / np.arange(1, 8) / np.sum(1 / np.arange(1, 8)), rel=1e-3)


def test_the_command_withholds_and_says_why(tags, write, capsys, tmp_path):
    single = [tag.keep(slice(1)) for tag in tags if len(tag.positions)]
    command = ["fit", str(write("a.vcf", vcf_text(single))), "--mutation-rate", "2e-8", "--json"]
    for options in (["--free", "theta"], ["--beta", "0", "--report", str(tmp_path / "a.html")]):
        assert main([*command, *options]) == 0
        found = json.loads(capsys.readouterr().out)
        assert found["units"] is None and found["model"]["theta"] is None and "--total-length" in found["notes"][-1]
    assert "withheld" in (page := (tmp_path / "a.html").read_text()) and "individuals" not in page


@pytest.mark.parametrize(("sets", "most"), [(24, 0), pytest.param(200, 2, marks=pytest.mark.thorough)])
def test_clean_data_pass_the_audit(sets, most, tmp_path):
    assert sum(changed_by_the_audit(seed, tmp_path / "a.vcf") for seed in range(10_000, 10_000 + sets)) <= most
