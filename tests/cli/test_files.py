"""The commands that write spectra."""

import csv
from pathlib import Path

import numpy as np

import jaxsfs


def test_spectra_writes_a_table_and_says_what_it_left_out(command):
    result = command.json("spectra a.fasta --outgroup out --out s.csv")
    assert (result["loci"], result["sites"]) == (1, 3)
    assert result["dropped"] == {"missing": 1, "multi-allelic": 1}
    assert result["four_gamete_failures"] == ["a"]
    assert jaxsfs.read_spectra("s.csv").counts.tolist() == [[1, 2, 0]]


def test_the_input_options_reach_the_reader(command):
    Path("pops.txt").write_text("w P\nx P\ny P\nz Q\n")
    Path("a.bed").write_text("a\t0\t2\n")
    Path("gaps.fasta").write_text(">w\nAC\n>x\nC-\n>y\nCA\n>z\nAA\n")
    line = "spectra a.fasta --out s.csv --force"
    assert command.json(f"{line} --popmap pops.txt --pop P")["n"] == [3, 3]
    assert command.json(f"{line} --window 3")["loci"] == 2
    assert command.json(f"{line} --bed a.bed")["sites"] == 2
    assert command.json(f"{line} --outgroup out --folded")["folded_loci"] == 1
    for missing, n, sites in [("sites", 4, 1), ("samples", 3, 2)]:
        result = command.json(f"spectra gaps.fasta --out s.csv --force --missing {missing}")
        assert (result["n"], result["sites"]) == ([n, n], sites)


def test_names_stay_text_in_a_spreadsheet(command):
    names = ["=1+1", "@SUM(A1)", "-2", "007", "a,b", "plain"]
    Path("odd.csv").write_text("locus,n,S1\n" + "".join(f'"{name}",2,1\n' for name in names))
    command.text("spectra odd.csv --out s.csv")
    cells = [row["locus"] for row in csv.DictReader(Path("s.csv").read_text().splitlines())]
    assert cells == ["'=1+1", "'@SUM(A1)", "'-2", "'007", "a,b", "plain"]
    assert jaxsfs.read_spectra("s.csv").names == names


def test_simulate_writes_what_the_library_draws(command):
    line = "simulate --n 9 --loci 30 --theta 4 --growth 1 --beta -1 --seed 5 --folded --out s.csv"
    assert command.json(line)["loci"] == 30
    written = jaxsfs.read_spectra("s.csv")
    drawn = jaxsfs.simulate(n=9, loci=30, theta=4, growth=1, beta=-1, seed=5, folded=True)
    np.testing.assert_array_equal(written.counts, drawn.counts)
    assert written.folded.all()


def test_the_example_comes_from_its_documented_command(command):
    root = Path(__file__).parents[2]
    lines = (root / "docs" / "simulation.md").read_text(encoding="utf-8").splitlines()
    (line,) = (line for line in lines if line.endswith("--out examples/growing.csv"))
    Path("examples").mkdir()
    command.text(line.removeprefix("jaxsfs "))
    assert Path("examples/growing.csv").read_text() == (root / "examples" / "growing.csv").read_text()
