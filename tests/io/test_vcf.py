import gzip
import re
from itertools import combinations

import msprime
import numpy as np
import pytest

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.read import read_spectra
from jaxsfs.io.vcf import source as vcf_source

AA = '##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral">\n'


def vcf(*records, contigs=(("c", 100),), header=AA):
    """Each record is 'CHROM POS REF ALT FILTER INFO GT...'."""
    rows = [record.split() for record in records]
    samples = [f"s{i}" for i in range(len(rows[0]) - 6 if rows else 2)]
    table = [["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]]
    table += [[*row[:2], ".", *row[2:4], ".", *row[4:6], "GT", *row[6:]] for row in rows]
    return (
        "##fileformat=VCFv4.2\n"
        + "".join(f"##contig=<ID={name},length={length}>\n" for name, length in contigs)
        + header
        + '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
        + "".join("\t".join(row) + "\n" for row in table)
    )


def singleton(contig, position):
    return f"{contig} {position} A C . AA=A 0|1 0|0"


MIXED = vcf(
    "c 1 A C PASS AA=A 0|1 0|0",
    "c 10 A C . AA=c||| 0|1 0|0",
    "c 11 A C,G . AA=G 1|1 2|2",
    "c 12 A C,G . AA=A 0|1 2|2",
    "c 13 A C . AA=A 0|1 0|0",
    "c 13 A G . AA=A 0|0 0|1",
    "c 14 A AT . AA=A 0|1 0|0",
    "c 15 A C q10 AA=A 0|1 0|0",
    "c 16 A C . AA=A 0|1 .",
    "c 17 A C . AA=A 0|1 0|.",
    "c 18 A C . AA=. 0|1 0|0",
    "c 19 A C . AA=T 0|1 0|0",
    "c 20 A C . AA=A 1|1 1|1",
    "c 35 A C,<NON_REF> . AA=A 0|1 0|0",
)


@pytest.mark.parametrize(
    "content",
    [
        MIXED,
        MIXED.replace("\n", "\r\n"),
        MIXED.rstrip(),
        MIXED.replace("\nc\t15", "\n\nc\t15") + "\n\n",
        MIXED.replace(AA, ""),
        re.sub(r"(\t[\d.](\|[\d.])?)(?=(\t[\d.|]+)*\n)", r"\1:12,0:7", MIXED).replace("\tGT\t", "\tGT:AD:DP\t"),
        re.sub(r"\t([\d.](\|[\d.])?)(?=(\t[\d.|]+)*\n)", r"\t9:\1", MIXED).replace("\tGT\t", "\tDP:GT\t"),
        MIXED.replace("\tAA=", "\tCAA=T;DP=4;AA=").replace("AA=A\t", "AA=A;DB\t"),
        gzip.compress(MIXED.encode(), mtime=0),
        "\ufeff" + MIXED,
        MIXED.replace("\n", "\r"),
        MIXED.replace("\n", " \n"),
        "nohup: ignoring input\n\n" + MIXED,
        re.sub(r"[^\t\n]*,[^\t\n]*", r'"\g<0>"', MIXED).replace("\n", "\t\t\r\n") + "\t\t",
        MIXED.replace("\t0|1", "\t|0|1"),
        MIXED.replace("Ancestral", "ancêtre").encode("latin-1"),
    ],
    ids=[
        "plain",
        "crlf",
        "no last line break",
        "blank lines",
        "undeclared AA",
        "depths",
        "GT last",
        "other tags",
        "gzip",
        "bom",
        "cr",
        "trailing blanks",
        "log above",
        "spreadsheet",
        "version 4.4",
        "latin-1",
    ],
)
def test_every_record_is_counted_once(content, write, capfd):
    spectra = read_spectra(write("a.vcf", content))
    assert (spectra.counts.tolist(), spectra.lengths.tolist()) == ([[2, 1, 1]], [100])
    reasons = {"multi-allelic": 3, "missing": 2, "no ancestral state": 2}
    assert spectra.dropped == {**reasons, "indel": 1, "filtered": 1, "monomorphic": 1}
    assert not capfd.readouterr().err


@pytest.mark.parametrize("header", [AA, ""])
def test_ref_is_never_ancestral(header, write):
    spectra = read_spectra(write("a.vcf", vcf("c 1 A C . . 1|1 1|0", header=header)))
    assert spectra.folded.all() and spectra.counts.tolist() == [[1, 0, 0]]


def test_outgroup_overrides_the_tag_and_leaves_the_sample(write):
    records = [f"c {i} A C . AA=A 0|1 0|0 {out}" for i, out in enumerate(["1/1", "1/.", "0/1", "./.", "0/0"], 1)]
    spectra = read_spectra(write("a.vcf", vcf(*records)), outgroup="s2")
    assert (spectra.counts.tolist(), spectra.dropped) == ([[1, 0, 2]], {"no ancestral state": 2})


def test_windows_run_to_the_end_of_the_contig(write):
    spectra = read_spectra(write("a.vcf", vcf(*(singleton("c", p) for p in (31, 60, 61)))), window=30)
    assert list(spectra.names) == ["c:1-30", "c:31-60", "c:61-90", "c:91-100"]
    assert (spectra.counts[:, 0].tolist(), spectra.lengths.tolist()) == ([0, 2, 1, 0], [30, 30, 30, 10])
    assert spectra.invariant_kept and spectra.n.tolist() == [4] * 4


def test_an_extract_does_not_make_the_rest_of_the_genome_invariant(write):
    records = [singleton("c", 5_000_000 + p) for p in range(1, 3_000, 100)]
    path = write("a.vcf", vcf(*records, contigs=[("c", 10**8), ("d", 10**8), ("scrap", 900)]))
    assert read_spectra(path, window=1_000).counts[:, 0].tolist() == [10, 10, 10]
    assert read_spectra(path).lengths.tolist() == [2_901]
    bed = write("b.bed", "c\t5000000\t5001000\nd\t0\t1000000\n")
    assert read_spectra(path, bed=bed).counts[:, 0].tolist() == [10]


def test_a_few_of_many_scaffolds_are_an_extract(write):
    contigs = [(f"s{i}", 20_000) for i in range(50)]
    path = write("a.vcf", vcf(*(singleton("s3", p) for p in range(1, 20_000, 200)), contigs=contigs))
    assert list(read_spectra(path).names) == ["s3"]


def test_contigs_that_the_header_lacks(write):
    records = [singleton(name, 5) for name in "cde"]
    assert read_spectra(write("a.vcf", vcf(*records))).counts[:, 0].tolist() == [1, 1, 1]
    with pytest.raises(InputError, match=r"line 9: .*malformed"):
        read_spectra(write("a.vcf", vcf(*records, "f 1 A C . . 0|x 0|0")))


def test_short_contigs_are_loci(write):
    contigs = [("c", 100), ("d", 200), ("e", 300)]
    first, second = (write(f"{name}.vcf", vcf(singleton(name, 5), contigs=contigs)) for name in "cd")
    spectra = read_spectra(first)
    assert (spectra.counts[:, 0].tolist(), spectra.lengths.tolist()) == ([1, 0, 0], [100, 200, 300])
    both = read_spectra([first, second])
    assert dict(zip(both.names, both.counts[:, 0], strict=True)) == {"c": 1, "d": 1, "e": 0}
    unlisted = read_spectra(write("u.vcf", vcf(singleton("c", 5), "d 1 A C . AA=A 0|0 0|0", contigs=[])))
    assert (list(unlisted.names), unlisted.invariant_kept, unlisted.lengths) == (["c"], False, None)


def test_long_contigs_get_windows_and_sparse_ones_are_conditioned(write):
    dense, sparse = (
        write(
            f"{step}.vcf",
            vcf(*(singleton("c", p) for p in range(1, 60_000_000, step)), contigs=[("c", 60_000_000)]),
        )
        for step in (15_000, 200_000)
    )
    assert (len(read_spectra(dense)), read_spectra(dense).invariant_kept) == (6_000, True)
    for window in (None, 10_000):
        spectra = read_spectra(sparse, window=window)
        assert (len(spectra), spectra.invariant_kept, spectra.lengths) == (300, False, None)


def test_a_vcf_of_all_sites_gives_callable_lengths(write):
    records = [f"c {p} A . . . 0/0 {'./.' if p % 10 == 0 else '0/0'}" for p in range(2, 151)]
    spectra = read_spectra(write("a.vcf", vcf(singleton("c", 1), *records, contigs=[("c", 300)])), window=100)
    assert spectra.lengths.tolist() == [90, 45]


@pytest.mark.parametrize(
    "bed",
    [
        "c\t50\t60\nc\t0\t10\n",
        "\ufefftrack name=x\r\nchrom,start,end\r\n\r\nc,50,60\r\nc,0,10\r\n,,\r\n",
        "My loci\nc  5e1 60 . 0 +\nc 0 10 . 0 -",
    ],
)
def test_beds_as_people_save_them(bed, write):
    spectra = read_spectra(write("a.vcf", MIXED), bed=write("b.bed", bed))
    assert (list(spectra.names), spectra.counts.tolist()) == (["c:51-60", "c:1-10"], [[0, 0, 0], [1, 0, 1]])
    assert spectra.dropped == {"outside the BED": 12}


@pytest.mark.parametrize(
    ("bed", "cause"),
    [
        ("", "no interval"),
        ("c\t0\t10\nc\t9\t20\n", "line 2: .*overlaps that of line 1"),
        ("c\t10\t10\n", "line 1: positions are"),
        ("c\t0\tten\n", "line 1: a position is 'ten'"),
        ("c\t0\t1,000\n", "line 1: .*thousands"),
        ("c\t0\t10\nc\t20\n", "line 2: expected"),
        ("c\t0\t101\n", "line 1: .*past the 100 bases"),
        ("chrc\t0\t10\n", "line 1: .*no contig chrc; it has c"),
        ("c\t90\t99\n", "no usable site.*14 outside the BED"),
    ],
)
def test_bad_beds(bed, cause, write):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("a.vcf", MIXED), bed=write("b.bed", bed))


def test_ploidy_may_differ_between_samples_and_contigs(write):
    records = ["c 1 A C . AA=A 0/1/1/1 0/0", "x 1 A C . AA=A 1 0|0", "y 1 A C . AA=A 1 0"]
    path = write("a.vcf", vcf(*records, contigs=[(name, 20) for name in "cxy"]))
    assert read_spectra(path, window=10).n.tolist() == [6, 6]
    spectra = read_spectra(path, window=10, audit=False)
    assert spectra.n.tolist() == [6, 6, 3, 3, 2, 2]
    assert spectra.counts[::2].argmax(1).tolist() == [2, 0, 0]


def test_unphased_genotypes_fail_only_when_sure(write):
    def failures(first, second, header=AA):
        text = vcf(f"c 1 A C . AA=A {first}", f"c 2 A C . AA=A {second}", header=header)
        return list(read_spectra(write("a.vcf", text)).four_gamete_failures)

    assert failures("0|1 0|1", "0|1 1|0") == ["c"]
    assert failures("0/1 0/1", "0/1 1/0") == []
    assert failures("0/0 1/1", "0/1 0/1") == ["c"]
    phase_sets = AA + '##FORMAT=<ID=PS,Number=1,Type=Integer,Description="Phase set">\n'
    assert failures("0|1 0|1", "0|1 1|0", phase_sets) == []


def test_samples_go_instead_of_sites_when_most_sites_are_incomplete(write):
    calls = ["0/1 ./1 0/0 0/0", "1/1 0/0 0/0 0/0", "./. ./. ./. 0/1"]
    records = [f"c {10 * i + j + 1} A C . AA=A {calls[j]}" for i in range(60) for j in range(3)]
    path = write("a.vcf", vcf(*records, contigs=[("c", 610)]))
    spectra = read_spectra(path, window=10)
    assert spectra.n.tolist() == [6] * 61 and spectra.counts.sum(0).tolist() == [60, 60, 0, 0, 0]
    assert spectra.dropped == {"missing": 60}
    strict = read_spectra(path, window=10, missing="sites")
    assert (strict.n.max(), strict.dropped) == (8, {"missing": 120})
    assert strict.callable_bases < 0.5 * spectra.callable_bases


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (vcf(), "no usable site.*no records"),
        (vcf("c 1 A AT . . 0|1 0|0"), "no usable site.*1 indel"),
        (vcf(singleton("c", 5), singleton("c", 4)), "line 7: c:4 is out of order"),
        (vcf(singleton("c", 5), singleton("d", 4), singleton("c", 6)), "line 8: c:6 is out of order"),
        (vcf(singleton("c", 5), "c 6 A C . . 0|2 0|0"), "line 7: .*allele that ALT lacks"),
        (vcf(singleton("c", 5), "c 6 A C . . 0|1"), "line 7: .*malformed"),
        (vcf(singleton("c", 5), "new 6 A C . . 0|x 0|0"), "line 7: .*malformed"),
        (vcf(singleton("c", "five")), "line 6: .*malformed"),
        (vcf("c 1 A C . . " + "0|1 " * 513), "n = 1,026 is past the limit"),
        (MIXED.replace("s1", "s0"), "header is malformed"),
        (MIXED.replace("\t", " "), "line 5: .*tab-separated"),
        (vcf(singleton("c", "1e+05")), "line 6: POS is malformed"),
    ],
    ids=range(12),
)
def test_bad_vcfs(content, cause, write, capfd):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("a.vcf", content))
    assert not capfd.readouterr().err


def test_too_many_windows_are_refused(write):
    path = write("a.vcf", vcf(singleton("c", 1), singleton("c", 10**9), contigs=[]))
    with pytest.raises(InputError, match="past the limit"):
        read_spectra(path, window=1)


def test_a_cut_anywhere_in_the_last_line_is_an_error(write):
    for cut in range(2, len(MIXED.splitlines()[-1]) + 1):
        with pytest.raises(InputError, match="truncated"):
            read_spectra(write("a.vcf", MIXED[:-cut]))


def test_truncated_compressed_files_are_errors(write, tmp_path, capfd):
    plain = write("a.vcf", vcf(*(singleton("c", p) for p in range(1, 9_000))))
    cyvcf2 = pytest.importorskip("cyvcf2")
    reader = cyvcf2.VCF(str(plain))
    writer = cyvcf2.Writer(str(tmp_path / "b.vcf.gz"), reader, mode="wz")
    for record in reader:
        writer.write_record(record)
    writer.close()
    assert read_spectra(tmp_path / "b.vcf.gz").sites == 8_999
    blocked, zipped = (tmp_path / "b.vcf.gz").read_bytes(), gzip.compress(plain.read_bytes())
    for content in (blocked[:-28], blocked[:-500], zipped[:-4], zipped[:-8], zipped[:-500], zipped[:60]):
        with pytest.raises(InputError, match="truncated"):
            read_spectra(write("cut.vcf.gz", content))
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("ploidy", "records_at_once"), [(1, 300), (2, 1 << 13), (3, 5_000)])
def test_agrees_with_tskit(ploidy, records_at_once, write, monkeypatch):
    monkeypatch.setattr(vcf_source, "_BYTES_AT_ONCE", records_at_once)
    trees = msprime.sim_ancestry(6, ploidy=ploidy, sequence_length=40_000, recombination_rate=2e-4, random_seed=1)
    trees = msprime.sim_mutations(trees, 1e-3, random_seed=2)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1 or not site.position])
    text = trees.as_vcf()
    for site in trees.sites():
        place = f"\t{site.position:.0f}\t{site.id}\t"
        before, _, after = text.partition(place)
        text = before + place + after.replace("PASS\t.", f"PASS\tAA={site.ancestral_state}", 1)
    edges = np.array([0, *range(1_001, 40_000, 1_000), 40_000])  # tskit's positions are written unshifted
    popmap = write("pops.txt", "".join(f"tsk_{i}\t{'AB'[i in (0, 3)]}\n" for i in range(6)))
    nodes = np.concatenate([trees.individual(i).nodes for i in (1, 2, 4, 5)])

    spectra = read_spectra(write("a.vcf", text), window=1_000, popmap=popmap, pop="A")

    expected = trees.allele_frequency_spectrum([nodes], windows=edges, polarised=True, span_normalise=False)
    assert np.array_equal(spectra.counts, expected[:, 1:-1])
    genotypes, window = trees.genotype_matrix(samples=nodes), (trees.sites_position - 1) // 1_000
    failures = [
        name
        for i, name in enumerate(spectra.names)
        if any(len(set(2 * a + b)) == 4 for a, b in combinations(genotypes[window == i], 2))
    ]
    assert list(spectra.four_gamete_failures) == failures
    assert failures or ploidy == 1


def test_real_exome(shared_data):
    folder = shared_data / "sfs/dadi-1kg"
    spectra = read_spectra(next(folder.glob("*.vcf.gz")), popmap=folder / "1KG.YRI.CEU.popfile.txt", pop="YRI")
    assert spectra.sites + sum(spectra.dropped.values()) == 4_741
    assert set(spectra.n) == {216} and not spectra.folded.any() and not spectra.invariant_kept
    for path in folder.glob("*.fs"):
        with pytest.raises(InputError, match="not the spectrum of one locus"):
            read_spectra(path)


def test_real_restriction_site_tags(shared_data):
    path = shared_data / "sfs/wcs-gbs-vcf/wcs_1200.vcf"
    assert read_spectra(path, missing="sites", audit=False).sites == 6
    spectra = read_spectra(path)
    assert spectra.sites > 900 and spectra.sites + sum(spectra.dropped.values()) == 1_189
    assert spectra.folded.all() and spectra.omitted == (1, -1) and spectra.thinned and spectra.lengths is None
