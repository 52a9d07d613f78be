import re

import numpy as np
import pytest

from jaxsfs import InputError, abc
from tests.reference.projects import GENOTYPES, HEADER, POOLS, write_project


def read(tmp_path, text):
    (tmp_path / "d.snp").write_bytes(text.encode())
    return abc.read_snps(tmp_path / "d.snp")


def summary(snps):
    design = snps.design
    return design.digest(snps.counts), design.labels, design.maf, design.mrc, design.males_per_female, snps.dropped


def test_loci_are_filtered_then_chosen_by_type_from_the_start(tmp_path):
    project = abc.load_project(write_project(tmp_path))
    assert "".join(project.design.kinds) == "AAAX" and project.design.males_per_female == 1.5
    assert project.snps.counts.tolist() == [[3, 3, 1, 3], [1, 0, 2, 1]]
    assert project.design.copies.tolist() == [[4, 4, 4, 3], [4, 2, 4, 3]]
    assert project.snps.dropped == {"monomorphic": 1, "below MAF": 1, "not asked for": 3}
    assert project.model.parameters == ("N1", "t.1", "db", "N2")


def test_pools_are_filtered_on_reads(tmp_path):
    snps = read(tmp_path, POOLS)
    assert snps.counts.tolist() == [[5, 11], [2, 4]] and snps.design.depths.tolist() == [[11, 11], [9, 8]]
    assert snps.design.copies[:, 0].tolist() == [20, 8] and snps.dropped == {"monomorphic": 1, "below MRC": 1}


def test_a_frequency_equal_to_maf_passes(tmp_path):
    rows = "".join(f"i{i} F p {int(i < 7)} {int(i < 6)}\n" for i in range(50))
    assert read(tmp_path, "<MAF=0.07>\nIND SEX POP A A\n" + rows).dropped == {"below MAF": 1}


@pytest.mark.parametrize("title", ["", "no tags\n", "<MAF=hudson>\n"])
def test_alleles_are_counted_and_the_sex_ratio_defaults_to_even(title, tmp_path):
    snps = read(tmp_path, title + "IND SEX POP A H A\na M p 1 1 9\nb 9 p 1 1 2\n")
    assert snps.counts.tolist() == [[2]] and snps.design.males_per_female == 1


SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "   ").replace("\n", " \t\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "title": lambda text: "Exported on Monday\n\n" + text,
    "no final line break": str.rstrip,
}


@pytest.mark.parametrize("text", [GENOTYPES, POOLS])
@pytest.mark.parametrize(
    "change",
    [
        *SAVED_AS.values(),
        str.lower,
        lambda text: text.replace(" ", ";").replace("0.15", "0,15").replace("\n", ";;\n"),
        lambda text: re.sub(r"[^ \n]+", r'"\g<0>"', text).replace(" ", ","),
    ],
)
def test_data_as_people_save_them(text, change, tmp_path):
    assert summary(read(tmp_path, change(text))) == summary(read(tmp_path, text))


@pytest.mark.parametrize(
    "change",
    [
        *SAVED_AS.values(),
        lambda text: re.sub(r"\n+", "\n", text),
        lambda text: re.sub("scenario|sample|merge|loci|from|priors", lambda word: word[0].upper(), text),
        lambda text: text.replace("t.1>db", "t.1 > db").replace("[0.5]", "[0,5]").replace("t.1-db", "t.1 - db"),
        lambda text: text.replace("data.snp", r"C:\Users\me\DATA.snp"),
        lambda text: text[: text.index("group summary")],
    ],
)
def test_headers_as_people_save_them(change, tmp_path):
    clean, changed = (abc.load_project(write_project(tmp_path, text)) for text in (HEADER, change(HEADER)))
    assert changed.model.describe() == clean.model.describe() and summary(changed.snps) == summary(clean.snps)


def test_draw_until_can_be_switched_off(tmp_path):
    assert not abc.load_project(write_project(tmp_path, HEADER.replace("DRAW UNTIL", ""))).model.draw_until


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 scenarios", "3 scenarios", "line 4: the count of scenarios is 3 here, but the file has 2"),
        (": 4 5", ": 4 6", "line 4: the count of lines in scenario 2 is 6"),
        (": 4 5", ": 4", "line 4: the count of scenario lengths"),
        ("(5,1)", "(6,1)", "line 17: the count of priors is 6"),
        ("(5,1)", "(5,2)", "line 17: the count of conditions is 2"),
        ("description (1)", "description (2)", "line 26: the count of groups"),
        ("scenario 2 [", "scenario 3 [", "line 10: expected scenario 2"),
        ("1 [0.5]", "1 [1.5]", "line 5: scenarios' probabilities"),
        ("VarNe 2 Nb", "VarNe 2 Nx", r"line 14 \(scenario 2\): unknown name 'Nx'"),
        ("VarNe 2", "VarNe 3", r"line 14 \(scenario 2\): unknown population '3'"),
        ("t.1>db", "t.1>dx", "line 23: unknown name 'dx'"),
        ("t.1>db", "t.1=db", "line 23: .* not a condition"),
        ("t.1>db", "t.1<db-20", r"line 11 \(scenario 2\): the conditions .*line 23.* held in 0 of"),
        ("t.1 merge 1 2\ns", "t.1 varNe 1 2\ns", r"line 7 \(scenario 1\): lineages are left over"),
        (
            "0 sample 2\nt.1 merge",
            "0 varNe 2 5\nt.1 merge",
            r"line 6 \(scenario 1\): .* 1 sample events, but the data have 2",
        ),
        ("UN[1,20", "UN[30,20", "line 21: the prior .* lower bound above"),
        ("db T UN", "N1 T UN", "line 21: N1 has a prior already"),
        ("3 <A>", "4 <A>", "line 27: too few loci: 4 of type A .* has 3 from number 2 on .*1 below MAF"),
        ("1 <X>", "1 <Z>", "line 27: unknown locus type 'Z'"),
        ("from 2\n", "from 2\n1 <M> G2 from 1\n", "line 28: SNPs form one group"),
        ("3 <A> 1 <X> G1 from 2", "loc1 <A> [M] G1 2 40", "line 29: expected a line such as .group priors"),
        ("data.snp", "other.snp", "line 1: the data file 'other.snp' is not in"),
    ],
)
def test_broken_headers_name_their_cause_and_line(old, new, message, tmp_path):
    with pytest.raises(InputError, match=f"headerRF.txt, {message}"):
        abc.observe(write_project(tmp_path, HEADER.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (GENOTYPES, "south 1 0", "south 1", "line 4: .* 8 genotypes, for 9 loci"),
        (GENOTYPES, "south 1 0", "south 10", "line 4: .* 8 genotypes, for 9 loci"),
        (GENOTYPES, "south 1 0", "south 1 NA", "line 4: the genotype at locus 2 is 'NA'"),
        (GENOTYPES, "south 1 0 0 0", "south 1 0 0 2", "line 4: b1 has genotype 2 at locus 4"),
        (GENOTYPES, "Y M", "Y Q", "line 2: unknown locus type 'Q'"),
        (GENOTYPES, "0.15", "15%", "line 1: cannot read"),
        (GENOTYPES, "0.15", "0.6", "line 1: MAF must be from 0 to 0.5"),
        (GENOTYPES, "1.5NF", "0NF", "line 1: the number of males"),
        (GENOTYPES, "IND SEX", "NAME SEX", "line 1: a DIYABC SNP file has"),
        (POOLS, "0 9 2 8", "0 9 2", "line 4: expected 4 read counts"),
        (POOLS, "0 9 2 8", "0 9 2 -8", "line 4: expected 4 read counts"),
        (POOLS, "south:8", "south", "line 2: each pool needs"),
        (POOLS, "south:8", "south:0", "line 2: a pool's gene copies"),
    ],
)
def test_broken_data_name_their_cause_and_line(text, old, new, message, tmp_path):
    with pytest.raises(InputError, match=f"d.snp, {message}"):
        read(tmp_path, text.replace(old, new))


@pytest.mark.parametrize("target", ["header", "data", "pools"])
def test_mangled_files_never_give_another_exception(target, tmp_path):
    random, refusals = np.random.default_rng(0), 0
    text = {"header": HEADER, "data": GENOTYPES, "pools": POOLS}[target]
    for _ in range(150):
        start = random.integers(len(text))
        noise = random.choice(["", "\n", " ", "9" * 30, "-", "<", "[", "é", "²", ",", ":", "0", "."])
        mangled = text[:start] + noise + text[start + random.choice([0, 1, 3, 1000]) :]
        try:
            abc.observe(write_project(tmp_path, mangled) if target == "header" else read(tmp_path, mangled))
        except InputError:
            refusals += 1
    assert 20 < refusals < 150
