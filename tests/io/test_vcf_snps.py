import numpy as np
import pytest

from jaxsfs import InputError, abc
from tests.reference.projects import GENOTYPES, POOLS

OPENING = """##fileformat=VCFv4.2
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=AD,Number=.,Type=Integer,Description="">
##FORMAT=<ID=RD,Number=1,Type=Integer,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d
"""


def read(tmp_path, rows, popmap="a north F\nb north M\nc south M\n", **options):
    lines = [
        f"{contig} {i + 1} . {ref} {alt} . {passed} . {' '.join(calls)}\n"
        for i, (contig, ref, alt, passed, *calls) in enumerate(map(str.split, rows))
    ]
    (tmp_path / "v.vcf").write_text("".join([OPENING, *lines]).replace(" ", "\t"))
    (tmp_path / "map.txt").write_text(popmap)
    return abc.read_snps(tmp_path / "v.vcf", popmap=tmp_path / "map.txt", **options)


def test_genotypes_are_counted_by_locus_type(tmp_path):
    rows = [
        "1 A T . GT 0/1 1|1 0/0 1/1",
        "1 A T . GT 0/. 0/1 . 1/1",
        "1 A T q10 GT 0/1 0/1 0/1 0/1",
        "1 A T,G . GT 0/1 0/2 0/1 0/1",
        "1 AT A . GT 0/1 0/1 0/1 0/1",
        "1 A T . GT 0/0 0/0 0/0 1/1",
        "chrX A T . GT 0/1 1/1 0/1 0",
        "chrY A T . GT . 1 0 0",
        "MT A T . GT 1 0/0 1/1 0",
    ]
    snps = read(tmp_path, rows)
    assert "".join(snps.design.kinds) == "AAXYM"
    assert snps.counts.tolist() == [[3, 1, 2, 1, 1], [0, 0, 0, 0, 1]]
    assert snps.design.copies.tolist() == [[4, 2, 3, 1, 2], [2, 0, 0, 1, 1]]
    assert snps.dropped == {"failed FILTER": 1, "not a SNP with two alleles": 2, "monomorphic": 1}
    assert "population: d." in snps.notes[0] and "1 heterozygous" in snps.notes[1]
    unsexed = read(tmp_path, rows, "c south\na north\n", samples=["North", "south"])
    assert unsexed.design.labels == ("North", "south") and unsexed.dropped["on X or Y, with no sexes in the map"] == 2


def test_reads_of_a_pools_columns_are_added(tmp_path):
    rows = ["1 A T . GT:AD .:5,1 .:2,2 .:9,0 .:1,1", "1 A T . RD:AD 3:1 4:0 .:. 1:1", "X A T . AD 1,1 1,1 1,1 1,1"]
    snps = read(tmp_path, rows, pools={"south": 10, "north": 40})
    assert snps.counts.tolist() == [[0, 0], [3, 1]] and snps.design.depths.tolist() == [[9, 0], [10, 8]]
    assert snps.dropped == {"not autosomal": 1}


def test_the_loci_asked_for_are_spread_over_the_file(tmp_path):
    rows = [f"1 A T . GT 0/1 0/0 {['0/0', '0/1', '1/1'][i // 400]} 0/0" for i in range(1200)]
    snps = read(tmp_path, rows, loci=6)
    assert snps.counts[1].tolist() == [0, 0, 1, 1, 2, 2] and snps.dropped == {"not asked for": 1194}


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("1 A T . GT 0/1 1 0/0 0/0", {}, "line 6: b has 1 alleles where type A gives it 2"),
        ("1 A T . GT 0/1/1 0/1 0/0 0/0", {}, "line 6: a has 3 alleles"),
        ("1 A T . GT 0/1 0/1 0/0", {}, "line 6: .* malformed"),
        ("1 A T . GT 0/1 0/1 0/0 0/0", {"pools": {"north": 9}}, "line 6: pools need read counts"),
        ("1 A T . GT 0/1 0/1 0/0 0/0", {"samples": ["east"]}, "unknown population 'east'"),
        ("1 A T . GT 0/1 0/1 0/0 0/0", {"loci": 2}, "too few loci"),
        ("1 A T . GT 0/1 0/0 0/0 0/0", {"maf": 0.2}, r"no usable SNPs \(1 below MAF\)"),
    ],
)
def test_faults_are_named(row, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [row], **options)


@pytest.mark.parametrize("name", ["copy.snp", "copy.vcf", "copy.vcf.gz"])
@pytest.mark.parametrize("text", [GENOTYPES, GENOTYPES.replace("A Y M", "A Y H"), POOLS])
def test_written_files_read_back(text, name, tmp_path):
    (tmp_path / "d.snp").write_text(text)
    snps = abc.read_snps(tmp_path / "d.snp")
    abc.write_snps(snps, tmp_path / name)
    pools = {"pools": {"north": 20, "south": 8}} if text == POOLS and "vcf" in name else {}
    copy = abc.read_snps(tmp_path / name, **pools)
    assert abc.observe(copy) == pytest.approx(abc.observe(snps), abs=1e-14)
    assert np.array_equal(np.sort(copy.design.kinds), np.sort(snps.design.kinds))
    with pytest.raises(InputError, match="already exists"):
        abc.write_snps(snps, tmp_path / name)


def test_contigs_that_the_header_lacks(tmp_path):
    rows = [f"tag{i} A T . GT 0/1 1|1 0/0 1/1" for i in range(3)]
    assert read(tmp_path, rows).counts.tolist() == [[3, 3, 3], [0, 0, 0]]
    with pytest.raises(InputError, match="malformed"):
        read(tmp_path, [*rows, "tag9 A T . GT 0/x 1|1 0/0 1/1"])
