import csv
import gzip
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from jaxsfs._runtime.errors import InputError
from jaxsfs.data import spectra as record
from jaxsfs.data.spectra import Spectra
from jaxsfs.io.read import read_spectra
from jaxsfs.io.spectra.table import write_spectra

CLEAN = "locus,n,S1,S2,S3,S4\na,5,4,0,1,0\nb,3,2,1,,\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",,", "").replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",,", ",NA,NA").replace("4,0", "4.0,0"),
        CLEAN.replace("locus,n,S1", "Locus,N,s 1"),
        "My spectra,,\n\n" + CLEAN.replace("\nb", "\n,,,\n# second\nb") + "\n\n",
        'S2,S1,"locus",S3,S4,n\n0,4,"a",1,0,5\n1,2,"b",0,0,3',
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_tables_as_people_save_them(content, write):
    spectra = read_spectra(write("t.csv", content))
    assert spectra.counts.tolist() == [[4, 0, 1, 0], [2, 1, 0, 0]]
    assert (list(spectra.names), spectra.n.tolist()) == (["a", "b"], [5, 3])
    assert spectra.invariant_kept and not spectra.folded.any() and spectra.lengths is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("locus,n,S1\n", "line 1: .* no locus"),
        (CLEAN.replace("2,1", "2,-1"), "line 3: locus b: S2 is -1"),
        (CLEAN.replace("2,1", "2,x"), "line 3: S2 is 'x'"),
        (CLEAN.replace("2,1", "2,inf"), "line 3: S2 is 'inf'"),
        (CLEAN.replace("2,1", "2,0.5"), "line 3: .*S2 is 0.5"),
        (CLEAN.replace("2,1,,", "2,1,1,"), "line 3: .*S3 is 1"),
        (CLEAN.replace("2,1,,", "2"), "line 3: S2 is empty"),
        (CLEAN.replace("2,1,,", "2,1,,,7"), "line 3: this row has 7 cells"),
        (CLEAN.replace("a,5", "a,6"), "line 2: .*ends at S5"),
        (CLEAN.replace("a,5", "a,"), "line 2: n is empty"),
        (CLEAN.replace("S3", "S5"), "skips the column S3"),
        (CLEAN.replace("S3", "S2"), "S2 appears twice"),
        ("locus;n;S1\na;2;1.000\n", "line 2: .*thousands"),
        ("locus,n,S1,length\na,2,1,0\n", "line 2: .*length"),
        ("locus,n,S1,folded\na,2,1,maybe\n", "line 2: folded is 'maybe'"),
        ("locus,n,S1,format_version\na,2,new,5\n", "format version 5.*upgrade"),
        ("locus,n,S1,invariant_kept\na,2,0,0\n", "line 2: this locus is invariant"),
        ("locus,n,S1,invariant_kept\na,2,1,0\nb,2,1,1\n", "line 3: invariant_kept"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("a,", "é,").encode("latin-1"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated"),
        ('5 unfolded "A"\n0 3.5 2 1 0\n1 0 0 0 1\n', "not the spectrum of one locus"),
        ("some notes\n", "not a spectra table"),
    ],
)
def test_bad_tables(content, cause, write):
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        read_spectra(write("t.csv", content))


def test_round_trip_keeps_everything(tmp_path):
    rng = np.random.default_rng(4)
    odd = [
        "=1+1",
        "-a",
        "@b",
        "+c",
        "'d",
        "007",
        "1e5",
        "SEPT2",
        "3-4",
        "TRUE",
        " e ",
        'f,"g"',
        "#h",
        "β\nx",
        "",
    ]
    names = odd + [f"g{i}" for i in range(3_000)]
    rows = [rng.integers(1, 9, n - 1) for n in rng.integers(2, 9, len(names))]
    spectra = Spectra.from_counts(rows, names=names, lengths=rng.uniform(1, 1e4, len(names)))
    spectra = Spectra.concatenate([spectra[:100].fold(), spectra[100:]])
    spectra = replace(spectra, invariant_kept=False, four_gamete_failures=("=1+1", "g2999"))
    write_spectra(spectra, tmp_path / "t.csv")
    back = read_spectra(tmp_path / "t.csv")
    for field in ("counts", "n", "folded", "names", "lengths", "invariant_kept", "four_gamete_failures"):
        assert np.array_equal(getattr(back, field), getattr(spectra, field)), field
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        header, *cells = csv.reader(file)
    assert header[:3] == ["locus", "n", "S1"]
    assert all(row[0].startswith("'") for row in cells[:11])


PLACED = "locus,n,S1,length,format_version,contig,start,end,piece1,piece2\n"


def test_coordinates_and_pieces_stay_with_their_rows(write, tmp_path):
    rows = "a,2,3,9,4,'1,0,10,0 5 4.5 2 1 1,5 10 4.5 2 0 2\nb,2,1,5,4,X,20,25,20 25 5 2 0 1,NA\n"
    write_spectra(read_spectra(write("t.csv", PLACED + rows)), tmp_path / "u.csv")
    spectra = read_spectra(tmp_path / "u.csv")
    assert not spectra.notes and spectra[::-1].coordinates.names() == ["X:21-25", "1:1-10"]
    assert (spectra.pieces.counts.tolist(), spectra.pieces.lengths.tolist()) == ([[1], [2], [1]], [4.5, 4.5, 5])
    assert spectra.pieces.four_gamete_failures == ("1:1-5",) and spectra.pieces.contig_numbers.tolist() == [0, 0, 1]
    assert read_spectra([tmp_path / "t.csv", tmp_path / "u.csv"]).contig_numbers.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("cells", ["-1,9,,", "0,9.5,,", "0,9,0 9 9,", "0,9,0 nan 9 2 0 1,", "0,9,0 9 9 2 0 -1,"])
def test_bad_coordinates_and_pieces(cells, write):
    with pytest.raises(InputError, match=r"t\.csv.*(start|whole)"):
        read_spectra(write("t.csv", f"{PLACED}a,2,3,9,4,c,{cells}\n"))


def test_an_earlier_table_has_its_coordinates_in_its_names(write):
    spectra = read_spectra(write("t.csv", "locus,n,S1,format_version,contig,start,end\nc:11-20,2,1,3,c,May,June\n"))
    assert (spectra.coordinates.starts[0], spectra.coordinates.ends[0]) == (10, 20) and "start" in spectra.notes[0]


def test_writing_replaces_only_when_asked(write):
    path = write("t.csv", CLEAN)
    with pytest.raises(InputError, match="already exists"):
        write_spectra(Spectra.from_counts([1]), path)
    assert path.read_text() == CLEAN
    write_spectra(Spectra.from_counts([1]), path, overwrite=True)
    assert read_spectra(path).counts.tolist() == [[1]]


def test_folding_on_request(write):
    assert read_spectra(write("t.csv", CLEAN), folded=True).counts.tolist() == [[4, 1, 0, 0], [3, 0, 0, 0]]
    assert read_spectra(write("f.csv", "n,S1,S2\n5,4,1\n"), folded=True).counts.tolist() == [[4, 1, 0, 0]]


def test_unknown_columns_are_reported(write):
    assert "lenght" in read_spectra(write("t.csv", "n,S1,lenght\n2,1,5\n")).notes[0]


@pytest.mark.parametrize("option", [{"window": 5}, {"outgroup": "a"}, {"pop": "a"}, {"missing": "sites"}])
def test_options_of_other_formats_are_refused(option, write):
    with pytest.raises(InputError, match="applies to"):
        read_spectra(write("t.csv", CLEAN), **option)


def test_several_inputs(write):
    one, two = write("one.csv", CLEAN), write("two.csv", "locus,n,S1\na,2,7\n")
    assert list(read_spectra([one, two]).names) == ["one/a", "one/b", "two/a"]
    conditioned = write("c.csv", "locus,n,S1,invariant_kept\nc,2,1,0\n")
    mixed = read_spectra([write("z.csv", "locus,n,S1\ny,2,0\nz,2,3\n"), conditioned])
    assert (list(mixed.names), mixed.invariant_kept) == (["z", "c"], False)
    for inputs, cause in [
        ([], "no input"),
        ([one, one], "twice"),
        ([one, one.with_name("absent.csv")], "does not exist"),
        ([one, write("a.fa", ">a\nA\n>b\nC\n")], "share a format"),
        ([one, write("l.csv", "n,S1,length\n2,1,5\n")], "gives the lengths"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_spectra(inputs)


def test_size_limit(write, monkeypatch):
    monkeypatch.setattr(record, "MAX_LOCI", 1)
    with pytest.raises(InputError, match="line 3: 2 loci are past the limit"):
        read_spectra(write("t.csv", CLEAN))


def test_readers_import_nothing_heavy():
    heavy = "{'jax', 'pandas', 'scipy', 'matplotlib', 'cyvcf2'}"
    code = f"import sys, jaxsfs.io.read; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
