"""Bad input exits 2 with one line that names the cause, and writes nothing."""

import os
from pathlib import Path

import pytest

SIMULATE = "simulate --out s.csv --loci 5"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("plot t.csv", "invalid choice"),
        ("loglik t.csv", "--theta"),
        ("loglik t.csv --theta 1 --grow 2", "unrecognized"),
        ("loglik t.csv --theta 0", "theta must be positive"),
        ("loglik t.csv --theta -3 --json", "theta must be positive"),
        ("loglik t.csv --theta nan", "not a finite number"),
        ("loglik t.csv --theta 1 --beta -inf", "not a finite number"),
        ("loglik t.csv --theta 1 --growth -1", "growth must be"),
        ("loglik t.csv --theta 1 --beta -2", "beta must be"),
        ("loglik t.csv --theta 1 --particles 2.5", "not a whole number"),
        ("loglik t.csv --theta 1 --sampler mcmc", "invalid choice"),
        ("loglik absent.csv --theta 1", "absent.csv"),
        ("loglik . --theta 1", "not a regular file"),
        ("loglik t.csv --theta 1 --missing sites", "applies to alignments"),
        ("scan t.csv --theta 1:2", "lo:hi:count"),
        ("scan t.csv --theta 2:1:5", "lo below hi"),
        ("scan t.csv --theta 1,,2", "not a finite number"),
        ("scan t.csv --theta 0:5:6 --out s.csv", "theta must be positive"),
        ("scan t.csv --theta 1 --beta -2:0:3", "beta must be"),
        ("scan t.csv --theta 1:2:1e12", "past the limit"),
        ("scan t.csv --theta 1 --plot s.txt", "--plot needs"),
        ("scan t.csv --theta 1 --out s.png --plot ./s.png", "another output"),
        ("fit t.csv --growth -1", "growth must be"),
        ("fit t.csv --bounds theta", "name=lo:hi"),
        ("fit t.csv --bounds theta=1:2 --bounds theta=1:3", "twice"),
        (f"{SIMULATE} --n 1 --theta 1", "n must be"),
        (f"{SIMULATE} --n 5 --theta 1 --seed -1", "seed must be"),
        (f"{SIMULATE} --n 5 --theta 1e6", "past the limit"),
        ("spectra a.fasta --outgroup nobody --out s.csv", "nobody"),
        ("spectra a.fasta --out t.csv", "--force"),
        ("spectra t.csv --out t.csv --force", "also an input"),
        ("spectra t.csv --out . --force", "is a folder"),
        ("spectra t.csv --out absent/s.csv", "does not exist"),
        (f"spectra t.csv --out {'x' * 300}", "cannot write"),
    ],
)
def test_bad_words(command, line, cause):
    assert cause in command.refusal(line)


@pytest.mark.parametrize("line", ["spectra --out s.csv", "loglik --theta 1", "scan --theta 1 --out s.csv", "fit"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\x00\xff", "bad"),
        (b">x\nACGT\n>y\nACG\n", "ragged"),
        (b">x\nNN\n>y\nNN\n", "no usable site"),
        (b"locus,n,S1\na,2,-1\n", "negative"),
        (b"locus,n,S1\na,2,200000\n", "past the limit"),
    ],
)
def test_bad_files(command, line, content, cause):
    Path("bad").write_bytes(content)
    assert cause in command.refusal(f"{line} bad --json")


def test_a_pipe_is_not_replaced_by_a_file(command):
    os.mkfifo("pipe")
    assert "not a regular file" in command.refusal("spectra t.csv --out pipe --force")
    assert Path("pipe").is_fifo()
