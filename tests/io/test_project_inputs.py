"""Ordinary Genepop, VCF, IndSeq and Demes files in projects."""

import demes
import numpy as np
import pytest

from jaxsfs import InputError, abc


def genepop(write, text):
    markers = abc.read_markers(abc.Group(write("a.gen", f"A title, 2020\n{text}\n"), motif=1, states=300))
    return [(locus.kind, *(locus.alleles * locus.called).ravel().tolist()) for locus in markers.loci]


@pytest.mark.parametrize(
    ("rows", "first", "second"),
    [
        ("a , 0912 123\nb , 1212 125", ("A", 9, 12, 12, 12), ("H", 123, 0, 125, 0)),
        ("a , 1112 123\nb , 1212 125", ("A", 11, 12, 12, 12), ("H", 123, 0, 125, 0)),
        ("a , 0912 102\nb , 1212 104", ("A", 9, 12, 12, 12), ("H", 102, 0, 104, 0)),
        ("a , 912 102\nb , 1212 202", ("A", 9, 12, 12, 12), ("A", 1, 2, 2, 2)),
        ("a , 0912 123125\nb , 1212 0000", ("A", 9, 12, 12, 12), ("A", 123, 125, 0, 0)),
        ("a , 1112 123125\nb , 1212 125125", ("A", 11, 12, 12, 12), ("A", 123, 125, 125, 125)),
        ("a , 07 123\nb , 12 000", ("H", 7, 0, 12, 0), ("H", 123, 0, 0, 0)),
        ("a , 0912\n  123\nb , 1212\n125", ("A", 9, 12, 12, 12), ("H", 123, 0, 125, 0)),
        ("a ,\n0912\n123\nPOP\n7 , 1212 125", ("A", 9, 12, 12, 12), ("H", 123, 0, 125, 0)),
        ("1\t0912\t123\n2\t1212\t125", ("A", 9, 12, 12, 12), ("H", 123, 0, 125, 0)),
    ],
)
def test_genepop_loci_have_their_own_width_and_lines_may_wrap(rows, first, second, write):
    assert genepop(write, f"1\n2\nPop\n{rows}") == [first, second]


def test_genepop_widths_that_leave_doubt_are_refused_unless_tagged(write):
    text = "x\ny\nPop\na , 1112 102\nb , 1212 202"
    with pytest.raises(InputError, match=r"a.gen, line 5: at y: 102 may be one allele, or two"):
        genepop(write, text)
    assert genepop(write, text.replace("y", "y <H>"))[1] == ("H", 102, 0, 202, 0)
    assert genepop(write, text.replace("y", "y <A>"))[1] == ("A", 1, 2, 2, 2)
    with pytest.raises(InputError, match="line 5: the genotype at x is '1002'"):
        genepop(write, "x\ny\nPop\na , 1002 102104\nb , 2002 104104")


def vcf(write, rows, contigs=(), **options):
    opening = ["##fileformat=VCFv4.2", *(f"##contig=<ID={name}>" for name in contigs)]
    lines = [f"{contig} 1 . {ref} {alt} . . . {' '.join(rest)}" for contig, ref, alt, *rest in map(str.split, rows)]
    text = "\n".join([*opening, "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b", *lines, ""])
    write("v.popmap", "a north F\nb south M\n")
    return abc.read_snps(write("v.vcf", text.replace(" ", "\t")), **options)


def test_alleles_that_nobody_carries_do_not_cost_a_snp(write):
    kept = ["G,<NON_REF> GT 0/1 1/1", "G,<*> GT 0/1 0/0", "*,G GT 0/2 ./.", "AT,C,G GT 0/0 3|3", "C,G GT 1/2 1/1"]
    lost = ["*,G GT 0/1 0/2", "*,G GT 0/1 0/0", "C,G GT 0/1 0/2", "<NON_REF> GT 0/0 0/0"]
    snps = vcf(write, [f"1 A {row}" for row in kept + lost])
    assert snps.genotypes.tolist() == [[1, 1, 1, 0, 1], [2, 0, -1, 2, 0]]
    assert snps.dropped == {"not a SNP with two alleles": 3, "monomorphic": 1}
    with pytest.raises(InputError, match="line 3: a genotype names an allele that ALT lacks"):
        vcf(write, ["1 A G,<*> GT 0/3 0/1"])


def test_nor_do_they_in_pools(write):
    rows = ["G,<NON_REF> AD 5,3,1 4,0,0", "G AD 1,2 3,4", "*,G AD 2,0,6 .", "C,G RO:AO 7:0,1 2:0,2", "C,G AD 1,1,1 ."]
    pools = {"north": 10, "south": 10}
    snps = vcf(write, [f"1 A {row}" for row in rows], pools=pools)
    assert snps.counts.tolist() == [[3, 2, 6, 1], [0, 4, 0, 2]]
    assert snps.design.depths.tolist() == [[8, 3, 8, 8], [4, 7, 0, 4]]
    with pytest.raises(InputError, match=r"line 3: .* each of the 3 alleles"):
        vcf(write, ["1 A G,<*> AD 1,2 3,4"], pools=pools)


def test_sex_chromosomes_and_organelles_are_not_autosomes(write):
    rows = [f"{contig} A G GT 1/1 0/0" for contig in ("1", "chrZ", "W", "Pt", "Mito", "X")]
    snps = vcf(write, rows)
    assert "".join(snps.design.kinds) == "AMMX" and snps.dropped == {"on Z or W": 2}
    assert "".join(vcf(write, rows, contigs=["IX", "X"]).design.kinds) == "AMMA"


def test_indseq_columns_may_have_names(write):
    rows = "\na F north 0 1\nb F south 2 1\n"
    for names in ("SNP1 SNP2", "X1 X2", "chr1_100 chr2:7"):
        snps = abc.read_snps(write("d.snp", f"IND SEX POP {names}{rows}"))
        assert snps.counts.tolist() == [[0, 1], [2, 1]] and "all were taken as autosomal" in snps.notes[0]
    for names, cause in {"A SNP2": "unknown locus type", "chr1_100 chrX_7": "chrX may not be autosomal"}.items():
        with pytest.raises(InputError, match=f"line 1: .*{cause}"):
            abc.read_snps(write("d.snp", f"IND SEX POP {names}{rows}"))


SCALED = """
time_units: generations
demes:
  - {name: root, epochs: [{start_size: 1, end_time: 0.4}]}
  - {name: A, ancestors: [root], epochs: [{start_size: 0.1, end_size: 2.5}]}
  - {name: B, ancestors: [root], epochs: [{start_size: 0.3}]}
migrations: [{source: A, dest: B, rate: 0.5}]
"""


def test_demes_in_scaled_units_are_not_rounded(write):
    scenario = abc.scenario_from_demes(write("m.yaml", SCALED), {"root.end_time": "T", "B.start_size": "nu"})
    model = abc.ScenarioModel(scenario, {"T": "UN[0.01,0.45]", "nu": "UN[0.1,2]"})
    assert len(np.unique(model.draw(0, 50, 0).parameters)) == 100
    values = {"T": 0.4, "nu": 0.3}
    steps = model.steps(model.at(1, values))
    step = steps.generations[0, : steps.count[0] - 1].argmax()
    span = steps.generations[0, step]
    assert steps.sizes[0, step] / span == pytest.approx([2.5 / 0.4, 0.3 / 0.4])
    assert steps.migration[0, step].max() * span == pytest.approx(0.5 * 0.4)
    written = demes.loads(abc.as_demes(abc.Project(model, abc.Design.of_individuals({"B": 1, "A": 1}, 1)), values))
    written.assert_close(demes.loads(SCALED), rel_tol=1e-6)


def test_scaled_units_are_refused_where_they_would_be_misread(write):
    with pytest.raises(InputError, match=r"m.yaml: .*scaled units, but mutation rates are per generation"):
        abc.ScenarioModel(abc.scenario_from_demes(write("m.yaml", SCALED)), mutation=abc.Stepwise(1e-4))
    with pytest.raises(InputError, match="the time t is not whole, as in scaled units"):
        abc.ScenarioModel(abc.Scenario("1 1", "0 sample 1\n0 sample 2\nt merge 1 2"), {"t": "UN[0.01,2]"})
