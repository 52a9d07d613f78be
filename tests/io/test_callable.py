"""Small VCFs and alignments whose callable sequence and calls can be counted by hand."""

import msprime
import numpy as np
import pytest

import jaxsfs
from jaxsfs import InputError, read_spectra
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.vcf import source as vcf_source

COLUMNS = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c"
CONTIG = "##contig=<ID=c,length=1000>"


def vcf(*lines):
    header = [line for line in lines if line.startswith("##")]
    rows = [line.replace(" ", "\t") for line in (COLUMNS, *lines) if line not in header]
    return "\n".join(["##fileformat=VCFv4.2", *header, *rows, ""])


def snp(position, contig="c", identifier=".", calls="GT 0/1 0/0 0/0"):
    return f"{contig} {position} {identifier} A G . PASS . {calls}"


def block(start, end, calls="GT:DP 0/0:20 0/0:20 0/0:20"):
    return f"c {start} . A <NON_REF> . . END={end} {calls}"


GVCF = vcf(
    CONTIG,
    block(1, 99),
    "c 100 . A G,<NON_REF> . . . GT:DP 0/1:20 0/0:20 0/0:20",
    block(101, 400),
    block(401, 1000, "GT:DP ./.:0 ./.:0 ./.:0"),
)


@pytest.mark.parametrize("bytes_at_once", [10, 1 << 20])
@pytest.mark.parametrize(
    "text",
    [
        GVCF,
        GVCF.replace("./.:0", "0/0:0"),
        GVCF.replace("<NON_REF>", "<*>").replace(":DP", ":MIN_DP").replace("./.:0", "0/0:0"),
        GVCF.replace("END=99", "END=150"),
    ],
    ids=["no calls", "no depth", "DeepVariant", "overlap"],
)
def test_a_gvcf_states_its_length(text, bytes_at_once, write, monkeypatch):
    monkeypatch.setattr(vcf_source, "_BYTES_AT_ONCE", bytes_at_once)
    path = write("a.g.vcf", text)
    spectra = read_spectra(path)
    assert (spectra.lengths.tolist(), spectra.sites, spectra.length_source) == ([400], 1, "stated")
    assert read_spectra(path, window=150).lengths.tolist() == [150, 150, 100]
    assert read_spectra(path, window=120, spacing=60).lengths.tolist() == [120, 120, 40]
    assert read_spectra(path, mask=write("m.bed", "c\t50\t120\nc\t390\t900\n")).lengths.tolist() == [80]
    assert read_spectra(path, bed=write("b.bed", "c\t50\t120\nc\t200\t210\n")).lengths.tolist() == [70, 10]


def test_a_stated_length_is_never_overridden(write):
    spectra = read_spectra(path := write("a.vcf", GVCF))
    with pytest.raises(InputError, match="state 400 callable"):
        jaxsfs.Units(1e-8, length=1_000).locus_rate(spectra)
    assert jaxsfs.Units(1e-8, length=400).locus_rate(spectra) == pytest.approx(4e-6)
    with pytest.raises(InputError, match="leave out --total-length"):
        read_spectra(path, total_length=1_000)
    inferred, units = read_spectra(write("b.vcf", vcf(CONTIG, snp(5)))), jaxsfs.Units(1e-8, length=10)
    assert units.locus_rate(inferred) == pytest.approx(1e-7) and "replaces the 1,000" in units.notes(inferred)[0]


def test_filters_that_spare_invariant_sites_still_take_their_share(write):
    records = [
        snp(p).replace("PASS", "q10" if p % 40 == 0 else "PASS") if p % 10 == 0 else f"c {p} . A . . . . GT 0/0 0/0 0/0"
        for p in range(1, 1_001)
    ]
    spectra = read_spectra(write("a.vcf", vcf(CONTIG, *records)))
    assert spectra.sites == 75 and spectra.callable_bases == pytest.approx(750)


def test_monomorphic_sites_and_omitted_classes_take_no_share(write):
    kinds = ["GT 0/1 0/0 0/0", "GT 0/0 0/0 0/0", "GT 0/1 0/1 0/0", "GT 1/1 1/1 1/1"]
    records = [snp(p + 1, calls=kinds[p // 5 % 4]) for p in range(0, 1_000, 5)]
    assert read_spectra(write("a.vcf", vcf(CONTIG, *records)), omit=1).callable_bases == 1_000


@pytest.mark.parametrize(
    ("calls", "missing"),
    [
        ("GT:FT 0/0:PASS 0/1:lowGQ 0/0:PASS", True),
        ("GT:FT 0/0:. 0/1:PASS 0/0", False),
        ("GT:AD:DP:GQ 0/0:0,0:0:0 0/1:3,4:7:30 0/0:9,0:9:30", True),
        ("GT:AD:DP:GQ 0/0:0,5:10:0 0/1:3,4:7:0 0/0:9,0:.:0", False),
        ("GT:GQ:DP 0/0:0:5 0/1:9:7 0/0:9:0", True),
        ("DP 7 9 8", True),
    ],
)
def test_calls_without_support_are_missing(calls, missing, write):
    spectra = read_spectra(write("a.vcf", vcf(snp(10), snp(20, calls=calls), snp(30))))
    assert (spectra.sites, spectra.dropped) == ((2, {"missing": 1}) if missing else (3, {}))


def test_an_unchosen_sample_without_reads_costs_nothing(write):
    path = write("a.vcf", vcf(snp(10, calls="GT:DP 0/1:5 0/0:5 0/0:0")))
    assert read_spectra(path, popmap=write("p.txt", "a A\nb A\nc B\n"), pop="A").sites == 1


@pytest.mark.parametrize("tag", ["PS", "PSL"])
def test_phase_sets_are_not_phased_with_each_other(tag, write):
    records = [snp(1, calls=f"GT:{tag} 0|1:1 0|1:1 0|0:1"), snp(2, calls=f"GT:{tag} 0|1:2 1|0:2 0|0:2")]
    assert not read_spectra(write("a.vcf", vcf(*records))).four_gamete_failures
    assert read_spectra(write("a.vcf", vcf(*records).replace(tag, "GQ"))).four_gamete_failures


@pytest.mark.parametrize("bytes_at_once", [10, 1 << 20])
@pytest.mark.parametrize(
    "records",
    [
        [("LG1", 5080, "7:12:-"), ("LG1", 5041, "7:51:-"), ("LG1", 9020, "8:20:+")],
        [("LG1", 5041, "loc7_pos3"), ("LG1", 5080, "loc7_pos42"), ("LG1", 5220, "loc8_pos20")],
        [("un", 40, "7_39"), ("un", 80, "7_79"), ("un", 110, "8_9")],
        [("un", 40, "7:39"), ("un", 80, "7:79"), ("un", 10, "8:9")],
    ],
    ids=["minus strand", "ipyrad", "Stacks 1", "positions within tags"],
)
def test_tags_are_the_loci(records, bytes_at_once, write, monkeypatch):
    monkeypatch.setattr(vcf_source, "_BYTES_AT_ONCE", bytes_at_once)
    spectra = read_spectra(write("a.vcf", vcf(*(snp(at, contig, name) for contig, at, name in records))))
    assert spectra.counts.sum(1).tolist() == [2, 1] and spectra.lengths is None and not spectra.invariant_kept


def test_ids_of_a_contig_and_a_position_are_no_tags(write):
    assert len(read_spectra(write("a.vcf", vcf(CONTIG, snp(5, identifier="1:5"), snp(9, identifier="1:9"))))) == 1
    with pytest.raises(InputError, match=r"line 4: c:5 is out of order"):
        read_spectra(write("a.vcf", vcf(snp(50_000, identifier="1:5:+"), snp(5, identifier="2:9:+"))))


BED12 = "c\t100\t400\tgene\t0\t+\t100\t400\t0\t2\t50,20,\t0,280,\n"


def test_a_mask_combines_with_windows_and_bed12(write):
    path = write("a.vcf", vcf(CONTIG, snp(101), snp(200), snp(400), snp(950)))
    masked = read_spectra(path, mask=write("m.bed", BED12 + "c\t120\t160\nother\t0\t10\n"), window=250)
    assert (masked.lengths.tolist(), masked.counts[:, 0].tolist()) == ([60, 20], [1, 1])
    assert masked.dropped == {"outside the mask": 2}
    gene = read_spectra(path, bed=write("b.bed", BED12))
    assert (list(gene.names), gene.lengths.tolist(), gene.sites) == (["gene"], [70], 2)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ("chrc\t0\t10\n", "line 1: .*no contig chrc; it has c"),
        ("c\t0\t10\nc\t5\t1001\n", "line 2: .*past the 1,000 bases"),
        (BED12.replace("0,280", "0,290"), "line 1: its blocks"),
    ],
)
def test_bad_masks(mask, cause, write):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("a.vcf", vcf(CONTIG, snp(5))), mask=write("m.bed", mask))


def test_an_alignment_takes_a_mask_and_is_haploid_alone(write):
    path = write("a.fasta", ">a\nACGTACGTAC\n>b\nACGTACGTTC\n>c\nATGTNCGTTC\n")
    spectra = read_spectra(path, mask=write("m.bed", "a\t0\t6\n"))
    assert (spectra.lengths.tolist(), spectra.sites, spectra.ploidy) == ([5], 1, 1)
    assert read_spectra([path, write("b.fasta", path.read_text())]).ploidy is None
    with pytest.raises(InputError, match="states 9 callable"):
        read_spectra(path, total_length=100)


def test_a_tree_sequence_states_its_missing_stretches(tmp_path):
    trees = msprime.sim_ancestry(3, ploidy=3, sequence_length=1_000, random_seed=1).delete_intervals([[150, 620]])
    msprime.sim_mutations(trees, 1e-3, random_seed=1).dump(tmp_path / "a.trees")
    spectra = read_spectra(tmp_path / "a.trees", window=200)
    assert (spectra.lengths.tolist(), spectra.ploidy) == ([150, 180, 200], 3)


def test_a_total_length_serves_tables_and_single_spectra(write):
    assert read_spectra(write("a.csv", "n,S1,S2\n3,1,0\n3,0,0\n"), total_length=50).lengths.tolist() == [25, 25]
    assert jaxsfs.read_unlinked(write("a.txt", "1 30\n2 10\n"), total_length=5e4).length == 5e4


def test_a_single_spectrum_shows_its_filter(write):
    path = write("a.fs", "11 unfolded\n0 0 0 330 250 200 170 140 0 0 0\n")
    assert jaxsfs.read_unlinked(path).omitted == (1, 2, -1, -2) and not jaxsfs.read_unlinked(path, audit=False).omitted
    assert not jaxsfs.read_unlinked(write("b.fs", "7 unfolded\n0 0 3 1 0 2 0\n")).omitted


def test_stretches_are_sets():
    rng, bases = np.random.default_rng(0), np.arange(-2, 60)
    for _ in range(200):
        starts = [rng.integers(50, size=rng.integers(5)) for _ in "ab"]
        ends = [own + rng.integers(8, size=len(own)) for own in starts]
        first, second = map(Stretches.union, starts, ends)
        a, b = (((bases[:, None] >= s) & (bases[:, None] < e)).any(1) for s, e in zip(starts, ends, strict=True))
        assert np.array_equal(first.without(second).holds(bases), a & ~b)
        assert np.array_equal(first.within(second).holds(bases), a & b)
        assert first.bases_in(starts[1], ends[1]).tolist() == [
            a[s + 2 : e + 2].sum() for s, e in zip(starts[1], ends[1], strict=True)
        ]


def test_a_haploid_last_line_needs_no_line_break(write):
    assert read_spectra(write("a.vcf", vcf(snp(1), snp(2, "d", calls="GT 0 1 0")).rstrip()), audit=False).sites == 2
