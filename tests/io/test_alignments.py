"""PHYLIP and NEXUS, IUPAC heterozygotes, short sequences and alignments of SNPs."""

import subprocess
import sys
from io import StringIO

import msprime
import numpy as np
import pytest
from Bio import AlignIO

from jaxsfs import InputError, read_spectra
from jaxsfs.io.alignments import nexus, phylip
from jaxsfs.io.alignments.sequences import read_sequences

PHYLIP = " 4 10\na         ACGTACGTAC\nb         ACGTACGTTC\nc         ACGTGCGTTC\nd         ATGTACGTAC\n"
NEXUS = """#NEXUS
begin data;
dimensions ntax=4 nchar=10;
format datatype=dna gap=- missing=?;
matrix
a ACGTACGTAC
b ACGTACGTTC
c ACGTGCGTTC
d ATGTACGTAC
;
end;
"""
MESQUITE = """#nexus
[written by Ann's program; [nested] ]
BEGIN TAXA; TITLE Taxa; DIMENSIONS NTAX=4; TAXLABELS a b c 'd; 2'; END;
BEGIN CHARACTERS;
  TITLE 'My genes'; LINK TAXA = Taxa;
  DIMENSIONS NCHAR = 10;
  FORMAT DATATYPE = DNA INTERLEAVE MATCHCHAR=. ;
  MATRIX a ACGTA [5]
  b .....
  c ....G
  'd; 2' .T...

  a CGTAC
  b ...T.
  c ...T.
  'd; 2' .....;
ENDBLOCK;
begin trees; tree one = [&U] (a,b,(c,; end;
begin mrbayes; lset nst=6; end;
"""
DIPLOIDS = ">a\nACGTRCGTTC\n>b\nACGTACGTYC\n>c\nACGTACGTYC\n>d\nATGTGCGTCC\n"


def fasta(rows):
    return "".join(f">s{i}\n{''.join(row)}\n" for i, row in enumerate(rows))


def haplotypes(n, length=2_000, theta=0.01, seed=1):
    """[sequence, column]: whether the allele is derived."""
    trees = msprime.sim_ancestry(n, ploidy=1, sequence_length=length, recombination_rate=theta / 4, random_seed=seed)
    trees = msprime.sim_mutations(trees, theta / 2, model="binary", random_seed=seed)
    derived = np.zeros((n, length), int)
    derived[:, trees.sites_position.astype(int)] = trees.genotype_matrix().T
    return derived


def letters(first, second):
    return np.array(list("ARG"))[first + second]


def folded_spectrum(derived):
    count, n = derived.sum(0), len(derived)
    return np.bincount(np.minimum(count, n - count), minlength=n)[1:].tolist()


@pytest.mark.parametrize(
    "content",
    [
        PHYLIP,
        "\ufeffMy mice\r\n\r\n" + PHYLIP.lower().replace("\n", " \r\n\r\n"),
        PHYLIP.replace("         ", "\t").replace("4 10", "4\t10  I"),
        PHYLIP.replace("         ", " mouse 12"),
        PHYLIP.replace("         ", "_has_a_long_name "),
        PHYLIP.replace("         ", "\n"),
        "4 10\n1 ACGTA\n2 ACGTA\n3 ACGTG\n4 ATGTA\nCGT AC\nCGT TC\nCGT TC\nCGT AC",
        "4 10\none_long_name ACGTA\nCGTAC\ntwo ACGTA\nCGTTC\nthree ACGTG\nCGTTC\nfour ATGTA\nCGTAC\n",
        NEXUS,
        "\ufeffMy mice\r\n" + NEXUS.upper().replace("\n", "\r\n\r\n"),
        NEXUS.replace("format datatype=dna gap=- missing=?;", "").replace(" A", "\nA").removesuffix("end;\n"),
        MESQUITE,
    ],
    ids=range(12),
)
def test_phylip_and_nexus_in_many_forms(content, write):
    spectra = read_spectra(write("gene.txt", content))
    assert (spectra.n.tolist(), spectra.lengths.tolist(), spectra.counts.tolist()) == ([4], [10], [[2, 1, 0]])
    assert spectra.folded.all() and spectra.ploidy != 2


@pytest.mark.parametrize("layout", ["phylip", "phylip-relaxed", "phylip-sequential", "nexus"])
def test_written_alignments_match_their_fasta(layout, write):
    rows = np.random.default_rng(1).choice(list("ACGT-"), (7, 1_130))
    rows[2, 50:200] = "-"  # whole lines of gaps
    alignment, text = AlignIO.read(StringIO(fasta(rows)), "fasta"), StringIO()
    for record in alignment:
        record.annotations["molecule_type"] = "DNA"
    AlignIO.write(alignment, text, layout)
    found, expected = read_sequences(write("a", text.getvalue())), read_sequences(write("b", fasta(rows)))
    assert list(found) == list(expected) and np.array_equal([*found.values()], [*expected.values()])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PHYLIP.replace("GCGTTC", "GCGTT"), "line 4: ragged alignment: .* 9 columns"),
        (PHYLIP.replace("GCGTTC", "GCGTEC"), "line 4: 'E' is not"),
        (PHYLIP.replace("4 10", "5 10"), "line 1: .* not 5 named"),
        (PHYLIP.replace("4 10", "3 10"), "line 1: .* not 3 named"),
        (PHYLIP.replace("c  ", "b  "), "line 4: sequence b appears twice"),
        (PHYLIP * 2, "line 6: a second alignment"),
        (PHYLIP.replace("4 10", "1000 9999999"), "past PHYLIP's limit"),
        (NEXUS.replace("GCGTTC", "GCGTEC"), "line 8: 'E' is not"),
        (NEXUS.replace("ntax=4", "ntax=5"), "line 5: .*Not enough taxa"),
        (NEXUS.replace("ATGTACGTAC", "ATG"), "line 5: cannot read"),
        (NEXUS.replace("nchar=10", "nchar=ten"), "line 5: cannot read"),
        (NEXUS.replace("=dna", "=protein"), "line 5: .*must be DNA"),
        (NEXUS.replace("gap=-", "transpose"), "line 5: .*transpose"),
        (NEXUS.replace("c A", "b A"), "line 8: sequence b appears twice"),
        (NEXUS[:-20], "line 5: .*truncated"),
        (NEXUS * 2, "line 16: a second matrix"),
        ("#NEXUS\nbegin trees; tree t = (a,b); end;", "no matrix"),
    ],
    ids=range(17),
)
def test_bad_phylip_and_nexus(content, cause, write):
    with pytest.raises(InputError, match=f"gene.txt.*{cause}"):
        read_spectra(write("gene.txt", content))


def test_limits_hold_whatever_a_header_says(write, monkeypatch):
    monkeypatch.setattr(nexus, "MAX_NEXUS_CHARACTERS", 100)
    monkeypatch.setattr(phylip, "MAX_PHYLIP_BASES", 100)
    for content in (NEXUS, PHYLIP + "ACGTACGTAC\n" * 20):
        with pytest.raises(InputError):
            read_spectra(write("gene.txt", content))


def test_fasta_needs_no_biopython(write):
    code = "import sys, jaxsfs; jaxsfs.read_spectra(sys.argv[1]); assert 'Bio' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, write("a.fa", DIPLOIDS)], check=True)


def test_a_diploid_consensus_gives_two_copies(write):
    rows = "a ACGT{AG}CGTTC\nb ACGTACGT(C,T)C\nc ACGTACGTYC\nd ATGTGCGTCC\n;"
    for content in (DIPLOIDS, NEXUS.partition("a ACGT")[0] + rows):
        spectra = read_spectra(write("gene.txt", content))
        assert (spectra.n.tolist(), spectra.counts[0, :4].tolist(), spectra.ploidy) == ([8], [0, 1, 1, 1], 2)
        assert spectra.lengths.tolist() == [10] and "each sequence is a diploid" in spectra.notes[-1]


@pytest.mark.parametrize("individuals", [1, 2, 5, 40])
def test_simulated_diploids_keep_their_spectrum(individuals, write):
    derived = haplotypes(2 * individuals)
    rows = letters(derived[::2], derived[1::2])
    spectra = read_spectra(write("a.fa", fasta(rows)))
    assert spectra.counts[0].tolist() == folded_spectrum(derived) and spectra.ploidy == 2
    rooted = read_spectra(write("b.fa", fasta(rows) + ">out\n" + "A" * 2_000), outgroup="out", window=500)
    assert rooted.counts.sum(0).tolist() == np.bincount(derived.sum(0), minlength=len(derived) + 1)[1:-1].tolist()


def test_heterozygotes_have_no_phase(write):
    spectra = read_spectra(write("a.fa", fasta(["RY", "RY", "AT", "GC", "AC"])))
    assert spectra.ploidy == 2 and not spectra.four_gamete_failures


def test_files_decide_together(write):
    spectra = read_spectra([write("a.fa", DIPLOIDS), write("b.phy", "2 4\na ACGT\nb ACGT\n")])
    assert spectra.n.tolist() == [8, 4] and sum("diploid" in note for note in spectra.notes) == 1


@pytest.mark.parametrize("flaw", ["one code", "many codes", "a mixed sample"])
def test_stray_codes_stay_missing(flaw, write):
    derived, rng = haplotypes(12), np.random.default_rng(1)
    rows = letters(derived, derived)
    if flaw == "one code":
        rows[0, derived.any(0).argmax()] = "R"
    elif flaw == "many codes":
        rows[rng.integers(12, size=200), rng.integers(2_000, size=200)] = "R"
    else:
        rows[0] = letters(derived[0], derived[1])
    spectra, clean = read_spectra(write("a.fa", fasta(rows))), ~(rows == "R").any(0)
    assert spectra.counts[0].tolist() == folded_spectrum(derived[:, clean]) and spectra.ploidy != 2
    assert spectra.lengths[0] == clean.sum() and "such a code is a missing base" in spectra.notes[-1]


def test_inbred_diploids_give_one_copy_and_keep_their_columns(write):
    derived = haplotypes(20, 20_000)
    outbred = np.arange(20_000) // 200 % 20 == np.arange(10)[:, None]  # in a twentieth of each genome
    spectra = read_spectra(write("a.fa", fasta(letters(derived[:10], np.where(outbred, derived[10:], derived[:10])))))
    assert (spectra.n.tolist(), spectra.ploidy, spectra.lengths.tolist()) == ([10], 2, [20_000])
    assert spectra.sites == pytest.approx(sum(folded_spectrum(derived[:10])), rel=0.05)


def test_a_short_sequence_is_left_out(write):
    derived = haplotypes(9, 600)
    rows = letters(derived, derived)
    rows[8, 100:] = "-"
    spectra = read_spectra(path := write("a.fa", fasta(rows)))
    assert (spectra.lengths.tolist(), spectra.counts[0].tolist()) == ([600], folded_spectrum(derived[:8]))
    assert f"s8 in {path}" in spectra.notes[-1]
    assert read_spectra(path, window=100).n.tolist() == [9, 8, 8, 8, 8, 8]
    assert read_spectra(path, missing="sites").lengths.tolist() == [100]
    rows[8, 100:550] = "A"
    assert read_spectra(write("a.fa", fasta(rows))).n.tolist() == [9]


def test_an_alignment_of_snps_has_no_length(write):
    derived = haplotypes(10, 6_000)
    derived = derived[:, np.ptp(derived, axis=0) > 0]
    spectra = read_spectra(write("a.fa", fasta(letters(derived[::2], derived[1::2]))))
    assert spectra.lengths is None and spectra.counts[0].tolist() == folded_spectrum(derived)
    assert "only SNPs" in spectra.notes[-1]


def test_real_haploids_stay_so(shared_data):
    assert read_spectra(shared_data / "sfs/woodmouse/woodmouse.fasta").ploidy != 2
