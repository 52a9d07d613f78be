"""Files as editors, spreadsheets, R and pandas save them give what the clean file gives, or a message."""

import gzip
import io
import re
import sys
import zipfile

import pandas as pd
import pytest

from jaxsfs import InputError, abc, read_spectra
from jaxsfs.io.cells import parse_number
from tests.io.ordinary import READERS, VCF, reread, write_all

TABLES = [name for name, (_, text) in READERS.items() if name.endswith(".csv") or name == "map.txt"]
STRICT = ["demes.yaml", "project.toml", "design.toml"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("forms"))


def with_row_labels(text, header, separator):
    first, *rows = re.sub(r"[^,\n]*[a-zA-Z][^,\n]*", r'"\g<0>"', text).replace(",", separator).splitlines()
    return "\n".join([header + first, *(f'"{i}"{separator}{row}' for i, row in enumerate(rows, 1))])


def by_pandas(text, **options):
    table = pd.read_csv(io.StringIO(text))
    return table.astype(dict.fromkeys(table.select_dtypes("number"), float)).to_csv(**options)


def decimal_commas(text):
    header, rows = text.replace(",", ";").split("\n", 1)
    return f"sep=;\n{header}\n{rows.replace('.', ',')}"


ANY_TEXT = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "blanks": lambda text: "\n" + text.replace("\n", " \n") + "\n",
}
LOOSE_TEXT = {
    "code fence": lambda text: f"```\n{text}```\n",
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
}
ANY_TABLE = {
    "decimal commas": decimal_commas,
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "title and empty columns": lambda text: ("Results\n\n" + text).replace("\n", ",,\n") + ",,,,\n",
    "tabs": lambda text: text.replace(",", "\t"),
    "write.csv": lambda text: with_row_labels(text, '"",', ","),
    "pandas": by_pandas,
    "pandas with tabs": lambda text: by_pandas(text, sep="\t"),
}
FORMS = ANY_TEXT | LOOSE_TEXT | ANY_TABLE | {"write.table": lambda text: with_row_labels(text, "", " ")}


@pytest.mark.parametrize("name", READERS)
def test_saved_forms_give_the_same(name, folder):
    text, forms = READERS[name][1], [*ANY_TEXT]
    forms += [*LOOSE_TEXT] * (name not in STRICT) + [*ANY_TABLE] * (name in TABLES)
    forms += ["write.table"] * (name in TABLES and name != "column.csv")
    clean = reread(folder, name, text)
    for form in forms:
        assert reread(folder, name, FORMS[form](text)) == clean, form


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("table.csv", "| locus | n | S1 | S2 | S3 | length |\n|--|--|--|--|--|--|\n|a|4|4|0|1|950|\n|b|3|2|1||800.5|"),
        ("table.csv", "“locus”,“n”,“S1”,S2,S3,length\n#a,4.0,4,0,1,950\nb,3,2,1,0,800.5\n"),
        ("haplotypes.csv", "H1 1 0 0 2\nH2 1 1 0 1\nH3 0 0 1 13\n"),
        ("haplotypes.csv", ",0,1,2,3\n0,1,0,0,2\n1,1,1,0,1\n2,0,0,1,13\n"),
        ("column.csv", ",0\n0,531\n1,42\n2,6\n3,3\n"),
        ("ms.txt", "ms 3 1 -t 2\n1 2\n//\nsegsites: 2\n10\n01\n01\nms 3 1 -t 2\n7 8\n//\nsegsites: 0\n"),
        ("genotypes.csv", 'IND,SEX,POP,A,A,X\n"a, 1",F,north,0,1,2\nb,M,North ,1,9,0\nc,M,south,2,1,1\n'),
        ("genotypes.csv", READERS["genotypes.csv"][1].replace("b,M", ",M")),
        ("genotypes.csv", re.sub(r"(?m)^(?=.)", ",", READERS["genotypes.csv"][1])),
        ("pools.snp", re.sub(r"(?m)^\d+", r"\g<0>.0", READERS["pools.snp"][1])),
        ("statistics.csv", " ML1p_1  HWm_1\tFST2m_1.2\n\n0.125 0.3333 −0.0125\n0\t1 2.5\n"),
        ("map.txt", "“a”\t\tnorth\tF\nb\xa0north M\nc,south,M\nd;south;F\n"),
        ("demes.yaml", f"# {'*' * 70}\n" + READERS["demes.yaml"][1]),
    ],
)
def test_typed_forms_give_the_same(name, content, folder):
    assert reread(folder, name, content) == reread(folder, name, READERS[name][1])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("table.csv", "length\na,4,4,0,1,950", 'length,note\na,4,4,0,1,950,"odd', "line 2: a quotation mark"),
        ("haplotypes.csv", "1,0,0,2", "l0,0,0,2", "line 2: a value is 'l0'"),
        ("haplotypes.csv", "1,0,0,2", "NA,0,0,2", "line 2: a value is 'NA'"),
        ("classes.csv", "class,sites\n1,531\n2,42\n3,6.5\n4,3", ",sites\n0,531\n1,42\n2,6\n3,3", "sequences with --n"),
        ("table.csv", "b,3", "```b,,3", "line 3: this row has 7 cells"),
        ("bed.csv", "c,0,900", "c,0,", "line 2: expected a contig, a start and an end"),
        ("column.csv", "531", "#N/A", "line 2: a value is '#N/A'"),
        ("genotypes.csv", "M,north", "M,", "line 3: this individual has no sample"),
        ("map.txt", "b,north", "b,", "line 3: sample b has no population"),
        ("statistics.csv", "0.3333", "#DIV/0!", "line 2: HWm_1 is '#DIV/0!'"),
        ("statistics.csv", "HWm_1", "ML1p_1", "line 1: .*'ML1p_1' repeats"),
        ("a.vcf", "0|0:5,0", "0|0:5", "line 8: the read counts are malformed"),
        ("a.vcf", "0|0:5,0", "0|0:5.5,0", "line 8: the read counts are malformed"),
        ("project.toml", '"a.vcf"', "“a.vcf”", "line 4 has the typographic character '“'"),
        ("project.toml", "weight = 2", "weight = inf", "line 17: weight needs finite numbers"),
        ("demes.yaml", "time: 25", "time:\xa025", "line 2 has the typographic character"),
        ("demes.yaml", "- {name: north", "\t- {name: north", "line 6: this is not a valid Demes file"),
    ],
)
def test_doubtful_forms_are_refused(name, old, new, message, folder):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        reread(folder, name, READERS[name][1].replace(old, new))


@pytest.mark.parametrize("text", ["1 234 567,5", "1\xa0234\xa0567.5", "1,234,567.5", "1.234.567,5", "1'234'567.5"])
def test_thousands_that_leave_no_doubt(text):
    assert parse_number(text, ";") == 1_234_567.5


@pytest.mark.parametrize("name", [name for name in READERS if name not in STRICT])
def test_a_workbook_given_by_mistake(name, folder):
    with zipfile.ZipFile(workbook := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("xl/worksheets/sheet1.xml"), READERS[name][1])
    with pytest.raises(InputError, match="save a spreadsheet as CSV"):
        reread(folder, name, workbook.getvalue())


def test_a_bcf_reads_as_its_vcf(folder, capfd):
    cyvcf2 = pytest.importorskip("cyvcf2")
    reader, path = cyvcf2.VCF(str(folder / "a.vcf")), folder / "a.bcf"
    writer = cyvcf2.Writer(str(path), reader, mode="wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    binary, text = (abc.read_snps(each, popmap=folder / "map.txt") for each in (path, folder / "a.vcf"))
    assert binary.genotypes.tolist() == text.genotypes.tolist() and binary.dropped == text.dropped
    path.write_bytes(gzip.decompress(path.read_bytes())[:-9])
    with pytest.raises(InputError, match="truncated or damaged BCF"):
        read_spectra(path)
    assert not capfd.readouterr().err


def test_a_bcf_says_what_it_needs(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(InputError, match="install cyvcf2"):
        read_spectra(write("a.bcf", b"BCF\x02\x02"))


def test_reads_of_pools_from_any_caller(folder):
    expected = reread(folder, "a.vcf", VCF)
    for tags, form in [("DP:RD:AD", r":9:\1:\2"), ("AO:RO:GQ", r":\2:\1")]:
        text = re.sub(r":([\d.]+),(\d+)", form, VCF).replace("GT:AD", f"GT:{tags}")
        assert reread(folder, "a.vcf", text) == expected


def test_ward_haplotypes(shared_data):
    spectra = read_spectra(shared_data / "sfs/ward-mtdna/infinitesites-default.dat")
    assert (spectra.n.tolist(), spectra.sites) == ([55], 18)
