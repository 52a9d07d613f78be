"""Genepop, DIYABC's kind of it, FASTA with a map, and the headers and project files that describe them."""

import re

import numpy as np
import pytest

from jaxsfs import InputError, abc
from jaxsfs.io.diyabc.header import format_header, read_header

GENEPOP = """Pop genetics of a valley <NM=2NF>
ms1 <A>
ms2 <X>
ms3 <Y>
cytb <M>
POP north
a1 , 090094 204206 000 <[ACGTN]>
a2 , 094000 204 150 <[AC-TA]>
POP south
b1 , 000000 208208 000 <[]>
pop 2 , 092092 000 152 <[TCGTA]>
"""
GROUP = "MEANMU UN[1e-4,1e-3,0,0]\nGAMMU GA[1e-5,1e-2,Mean_u,2]\nMEAN{0} UN[0.1,0.3,0,0]\nGAM{0} GA[0,0.9,Mean,2]\n"
HEADER = f"""data.mss
1 parameters and 0 summary statistics

1 scenarios: 4
scenario 1 [1.0] (1)
N N
0 sample 1
0 sample 2
100 merge 1 2

historical parameters priors (1,0)
N N UN[100,1000,0,0]

loci description (4)
first locus <A> [M] G1 2 40
ms2 <X> [M] G1 2 10
ms3 <Y> [M] G1 2 40
cytb <M> [S] G2 5

group priors (2)
group G1 [M]
{GROUP.format("P")}MEANSNI UN[0,0,0,0]
GAMSNI GA[0,0,Mean_u_SNI,2]
group G2 [S]
{GROUP.format("K1")}MEANK2 UN[1,20,0,0]
GAMK2 GA[1,20,Mean_k2,2]
MODEL HKY 10 2.00
"""
PROJECT = """
[data]
popmap = "map.txt"
[[microsatellites]]
file = "plain.gen"
motif = { ms1 = 2, ms2 = 4 }
rate = { mean = "LU[1e-4,1e-3]", low = 1e-5, high = 1e-2, shape = 2 }
[[sequences]]
file = ["cytb.fasta"]
type = "M"
rate = 1e-7
[[sequences]]
file = "exon.fasta"
type = "A"
model = "k2p"
rate = "UN[1e-9,1e-8]"
kappa = 4
[[scenario]]
sizes = { north = 100, south = 200 }
events = "0 sample north\\n0 sample south\\n50 merge north south"
"""
FILES = {
    "project.toml": PROJECT,
    "map.txt": "b1 south\na1 north\na2 north\nb2 south\n",
    "plain.gen": "title\nms1, ms2\npop\na1 , 090094 204208\na2 , 094094 204204\n"
    "pop\nb1 , 092092 000000\nx , 090090 204204\n",
    "cytb.fasta": ">b2 cytochrome b\nACGT\n>a1\nACRA\n",
    "exon.fasta": ">a1_1\nAAC\n>a1_2\nAAT\n>b1a\nGAC\n",
}


def load(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return abc.load_project(folder)


def diyabc(folder, data=GENEPOP, header=HEADER):
    return load(folder, {"header.txt": header, "data.mss": data})


def test_a_diyabc_project_is_read_with_each_genotypes_ploidy(tmp_path):
    project = diyabc(tmp_path)
    markers, (first, sex_linked, paternal, cytb) = project.markers, project.markers.loci
    assert project.model.parameters == ("N", "µmic_1", "pmic_1", "µseq_2", "k1seq_2")
    assert (markers.labels, markers.males_per_female, markers.notes) == (("north", "south"), 2, [])
    assert first.alleles.tolist() == [[90, 94], [94, 0], [0, 0], [92, 92]] and first.shortest == 54
    assert [locus.ploidy.tolist() for locus in (sex_linked, paternal)] == [[2, 1, 2, 1], [0, 1, 0, 1]]
    assert cytb.alleles[1, 0].tolist() == [0, 1, 4, 3, 0] and cytb.called[:, 0].tolist() == [True, True, False, True]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.lower(),
        lambda text: text.replace(" , ", "\t").replace(" <[", "\t<["),
        lambda text: re.sub(r"(?<=\d) (?=[\d<])", ";", text).replace(" , ", " ,;").replace("\n", ";;\n"),
        lambda text: re.sub(r"(?<=\d) (?=[\d<])", ",", text).replace("POP ", "POP,"),
        lambda text: text.replace("090094", "90094").replace("000000", "0").replace("<[]>", "<[NNNNN]>"),
        lambda text: text.replace(">\nms2", ">, ms2").replace(" 150 ", " 150150 "),
    ],
)
def test_files_as_people_save_them_give_the_same_statistics(change, tmp_path):
    assert abc.observe(diyabc(tmp_path, change(GENEPOP))) == abc.observe(diyabc(tmp_path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" 204206", "", "data.mss, line 7: a1 has 3 genotypes, where most individuals have 4"),
        ("204206", "204/206", "line 7: the genotype at ms2 is '204/206'"),
        ("090094", "9094", "line 7: the genotype at ms1 is '9094'"),
        ("090094", "190", "line 7: there is one allele at ms1, which has type A"),
        (" 150 ", " 150152 ", "line 8: there are two different alleles at ms3"),
        ("ACGTN", "ACGT", "line 7: a sequence at cytb has 4 sites, where most have 5"),
        ("ACGTN", "ACGTJ", "line 7: at cytb: 'J' is not a DNA base"),
        ("ms2 <X>\n", "", "line 5: the individuals have 4 genotypes, but another number of loci"),
        ("ms2 <X>\n", "ms2 <X>\nms2b <X>\n", "line 7: the individuals have 4 genotypes, but another number of loci"),
        ("POP south\n", "POP south\nPOP\n", "line 9: no individuals follow"),
        ("208208", "208240", "header.txt, line 16: locus ms2: alleles from 204 to 240 need 19 states"),
        ("<X>\n", "<Q>\n", "line 3: unknown locus type"),
        ("description (4)", "description (5)", "line 14: the count of loci is 5"),
        ("[S] G2 5", "[M] G1 2 40", "line 28: no locus is in this group"),
        ("[M] G1 2 10", "[S] G2 10", "line 16: in .* this locus, ms2, has microsatellites"),
        ("[M] G1 2 10", "[M] G2 2 10", "line 16: there are no priors for a group G2 of this sort"),
        ("GAMP GA[0,0.9,", "GAMP GA[0,1.9,", "line 21: the geometric parameter: its bounds must lie from 0 to 1"),
        ("MEANK2", "MEANK3", "line 33: expected a line such as 'MEANK2"),
        ("HKY 10", "GTR 10", "line 35: unknown model 'GTR'"),
    ],
)
def test_faults_name_their_cause_and_line(old, new, message, tmp_path):
    data = GENEPOP.replace(old, new, 1)
    with pytest.raises(InputError, match=message):
        diyabc(tmp_path, data, HEADER.replace(old, new, 1) if data == GENEPOP else HEADER)


def test_mangled_files_give_data_or_a_message(tmp_path):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(400):
        files = {"header.txt": HEADER, "data.mss": GENEPOP}
        name = random.choice(list(files), p=[0.3, 0.7])
        start = random.integers(len(files[name]) // 3 * (name == "header.txt"), len(files[name]))
        insert = random.choice(["", "\n", ",", "<", ">", "[", "0", "POP\n", " ", "é", "-", "99999999999"])
        files[name] = files[name][:start] + insert + files[name][start + random.integers(12) :]
        try:
            outcomes.add(np.isfinite(list(abc.observe(load(tmp_path, files)).values())).all())
        except InputError:
            outcomes.add(None)
    assert outcomes == {True, None}


def test_written_data_and_headers_read_back(tmp_path):
    project = diyabc(tmp_path)
    abc.write_markers(project.markers, tmp_path / "data.mss", overwrite=True)
    (tmp_path / "header.txt").write_text(format_header(project.model, [], project.markers, project.sources.names))
    assert read_header(tmp_path / "header.txt").model.describe() == project.model.describe()
    assert abc.observe(tmp_path) == abc.observe(project)


def test_genepop_and_fasta_are_matched_by_a_population_map(tmp_path):
    project = load(tmp_path, FILES)
    markers, (_, second, cytb, exon) = project.markers, project.markers.loci
    assert markers.labels == ("south", "north") and [
        event.population for event in project.model.scenarios[0].samples
    ] == [2, 1]
    assert markers.names == ("b1", "b2", "b1a", "a1", "a2", "a1_1", "a1_2") and second.motif == 4
    assert cytb.ploidy.tolist() == [0, 1, 0, 1, 0, 0, 0] and cytb.alleles[3, 0].tolist() == [0, 1, 4, 0]
    assert (exon.kind, exon.group, exon.called.sum()) == ("A", 3, 3) and "lacks: x." in markers.notes[0]
    assert abc.observe(project)["MPD_3_2"] == 1 and project.model.parameters == ("µmic_1", "µseq_3")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('popmap = "map.txt"', "", "cytb.fasta needs a population map"),
        ('type = "M"', "", "group 2: give the locus type of .*cytb.fasta"),
        (", ms2 = 4", "", "group 1: the motif of ms2 is not given"),
        ("ms2 = 4", "ms9 = 4", "has no microsatellites named ms9"),
        ('"exon.fasta"', '"cytb.fasta"', "group 3: locus cytb is in group 2 already"),
        ("kappa = 4", "", "line 12: the model K2P needs kappa"),
        (", shape = 2", "", "line 7: shape is missing"),
        ("rate = 1e-7", "rate = 1e-7\nmotif = 2", "line 12: unknown key 'motif'"),
        ("[[scenario]]", "[priors]\nmumic_1 = 1\n[[scenario]]", "mumic_1 is a mean of its group"),
        ("[data]", '[data]\nsamples = ["east"]', "unknown sample 'east'"),
    ],
)
def test_faults_in_a_project_file(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, FILES | {"project.toml": PROJECT.replace(old, new)})


def test_two_digit_alleles_and_untagged_haploids_are_reported(tmp_path):
    (path := tmp_path / "a.gen").write_text("t\nx\ny\nPop\nlake , 0912 07\nlake , 1212 08\n")
    markers = abc.read_markers(abc.Group(path, motif=1))
    assert [locus.kind for locus in markers.loci] == ["A", "H"] and markers.loci[0].alleles[0].tolist() == [9, 12]
    assert markers.labels == ("lake",) and len(markers.notes) == 2


def test_markers_beside_snps_must_agree_with_them():
    snps, model = abc.Design.of_individuals([2], {"A": 5, "M": 1}), abc.ScenarioModel(abc.Scenario("9", "0 sample 1"))
    for samples, group, message in [
        ({"lake": 2}, abc.Loci(1, motif=2), "the SNPs have no sample lake"),
        ([2], abc.Loci(1, "M", sites=9), "cannot be both SNPs and other markers"),
        ([2], abc.Loci(1, motif=2), "the model's mutation must be a Stepwise"),
    ]:
        with pytest.raises(InputError, match=message):
            abc.Project(model, [snps, abc.Markers.of_design(samples, [group])])
