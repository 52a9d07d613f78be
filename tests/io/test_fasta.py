from collections import Counter

import numpy as np
import pytest

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.alignments import read as alignments
from jaxsfs.io.read import read_spectra

# Columns: singleton, tripleton, gap, three alleles, outgroup unknown, third allele in the outgroup,
# fixed difference, three invariant.
CLEAN = """>a first
CCAAAAGTTT
>b
ACACAAGTTT
>c
AC-GCCGTTT
>d
AAAACCGTTT
>out
AAAANGATTT
"""


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffMy mice\n\n" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.lower().replace("ttt", " u\nuu").rstrip(),
        CLEAN.replace(">b\n", "> b \n; a comment\n").replace("-", "R"),
    ],
)
def test_hand_counts(content, write):
    spectra = read_spectra(write("gene.fa", content), outgroup="out")
    assert (spectra.counts.tolist(), spectra.lengths.tolist()) == ([[1, 0, 1]], [6])
    assert spectra.dropped == {"missing": 1, "multi-allelic": 1, "no ancestral state": 2}
    assert list(spectra.names) == ["gene"] and not spectra.folded.any()


def test_folding_needs_no_ancestral_state(write):
    spectra = read_spectra(write("gene.fa", CLEAN), outgroup="out", folded=True)
    assert (spectra.counts.tolist(), spectra.lengths.tolist()) == ([[2, 2, 0]], [8])
    unrooted = read_spectra(write("four.fa", CLEAN.partition(">out")[0]))
    assert unrooted.folded.all() and unrooted.counts.tolist() == [[2, 2, 0]]


def test_windows_keep_invariant_loci_and_leave_out_uncallable_ones(write):
    spectra = read_spectra(write("g.fa", CLEAN), outgroup="out", window=3)
    assert list(spectra.names) == ["g:1-3", "g:7-9", "g:10-10"]
    assert (spectra.lengths.tolist(), spectra.counts.sum(1).tolist()) == ([2, 3, 1], [2, 0, 0])
    assert "Left out 1 loci" in spectra.notes[0]


def test_bed_over_several_files(write):
    paths = [write(f"{name}.fa", CLEAN) for name in "xyz"]
    spectra = read_spectra(paths, outgroup="out", bed=write("b.bed", "x\t1\t2\ny\t7\t10\n"))
    assert spectra.counts.tolist() == [[0, 0, 1], [0, 0, 0]]
    assert spectra.dropped == {"outside the BED": 26}
    for bed, cause in [("x\t0\t11\n", "line 1: .*past the 10 bases"), ("w\t0\t1\n", "names w")]:
        with pytest.raises(InputError, match=cause):
            read_spectra(paths, bed=write("b.bed", bed))


@pytest.mark.parametrize(
    "popmap",
    [
        "a\tP\nc\tP\nb\tQ\nd\tQ\nout\tO\n",
        "\ufeffMy samples\r\nSample;Population\r\n\r\nA;p\r\nC;P.\r\n",
        '"a first","P"\n"c","P"\nc,P\nz,P',
        "a   P  north\n c P south\n",
    ],
)
def test_popmaps_as_people_save_them(popmap, write):
    spectra = read_spectra(write("g.fa", CLEAN), popmap=write("pops.txt", popmap), pop="P", outgroup="out")
    assert (spectra.n.tolist(), spectra.counts.tolist()) == ([2], [[2]])


@pytest.mark.parametrize(
    ("popmap", "cause"),
    [
        ("a P\nb\n", "line 2: sample b has no population"),
        ("a P\nb P\na Q\n", "line 3: .*both P and Q"),
        ("P a\nP b\n", "starts with a sample"),
        ("a Q\nb R\n", "unknown population 'P'.* Q, R"),
        ("a P\n", "n must be from 2"),
    ],
)
def test_bad_popmaps(popmap, cause, write):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("g.fa", CLEAN), popmap=write("pops.txt", popmap), pop="P")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CLEAN.replace("ACACA", "ACAC"), {}, "g.fa, line 3: ragged alignment"),
        (CLEAN.replace("ACACA", "ACAEA"), {}, "g.fa, line 4: 'E' is not"),
        (CLEAN.replace(">c", ">b"), {}, "line 5: sequence b appears twice"),
        (CLEAN + ">e\n", {}, "line 11: sequence e is empty"),
        (">a\nNN\n>b\nAC\n", {}, "no usable site.*2 missing"),
        (CLEAN, {"outgroup": "rat"}, "unknown outgroup 'rat'"),
        (CLEAN, {"pop": "P"}, "go together"),
        (CLEAN, {"window": 0}, "window must be"),
        (CLEAN, {"window": 2, "bed": "b.bed"}, "give one"),
        (CLEAN, {"missing": "impute"}, "auto, sites or samples"),
        (">a\n" + "A" * 100_001 + "\n>b\n" + "C" * 100_001, {}, "past the limit.*--window"),
    ],
    ids=range(11),
)
def test_bad_alignments(content, options, cause, write):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("g.fa", content), **options)


def test_random_alignments_match_a_count_by_column(write, monkeypatch):
    monkeypatch.setattr(alignments, "_CELLS_AT_ONCE", 200)
    letters = np.random.default_rng(5).choice(list("ACGN"), (7, 900), p=[0.8, 0.15, 0.03, 0.02])
    path = write("g.fa", "".join(f">s{i}\n{''.join(row)}\n" for i, row in enumerate(letters)))
    counts, lengths = np.zeros((18, 5), int), np.zeros(18, int)
    for position, (ancestral, *column) in enumerate(letters.T):
        alleles = Counter(column)
        if "N" not in (ancestral, *column) and (len(alleles) == 1 or (len(alleles) == 2 and alleles[ancestral])):
            lengths[position // 50] += 1
            if len(alleles) == 2:
                counts[position // 50, 5 - alleles[ancestral]] += 1
    spectra = read_spectra(path, outgroup="s0", window=50)
    assert np.array_equal(spectra.counts, counts) and np.array_equal(spectra.lengths, lengths)


def test_real_alignment(shared_data):
    spectra = read_spectra(shared_data / "sfs/woodmouse/woodmouse.fasta")
    assert repr(spectra) == "Spectra(1 locus, n = 15, 48 sites, folded)"
    assert spectra.lengths[0] + sum(spectra.dropped.values()) == 965
    assert list(spectra.four_gamete_failures) == ["woodmouse"]
