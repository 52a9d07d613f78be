"""The options of an ms command line that change what its output means."""

import numpy as np
import pytest
from msprime.cli import mspms_main

from jaxsfs import InputError, read_spectra

BODY = "\n1 2 3\n\n//\nsegsites: 3\npositions: 0.1 0.2 0.3\n100\n110\n010\n011\n001\n000\n\n//\nsegsites: 0\n"


def test_filtered_classes_are_omitted_at_both_ends(write):
    spectra = read_spectra(write("ms.out", "ms 6 2 -t 2 -F 2" + BODY))
    assert (spectra.omitted, spectra.counts[0].tolist(), len(spectra)) == ((1, -1), [0, 2, 1, 0, 0], 2)
    assert "-F 2" in spectra.notes[0] and not spectra.thinned
    assert read_spectra(write("ms.out", "ms 6 2 -t 2 -I 2 0 6 1.5 -F 3" + BODY)).omitted == (1, 2, -1, -2)


@pytest.mark.parametrize(
    "command",
    ["ms 6 2 -t 2 -I 3 2 0 4 0.5 -G -1", "mspms 6 2 --structure 3 2 0 4 -t 2", "discoal 6 2 100 -t 2 -p 3 2 0 4"],
)
def test_one_population_is_picked(command, write):
    path = write("ms.out", command + BODY)
    with pytest.raises(InputError, match="--pop: 1, 3"):
        read_spectra(path)
    first, last = read_spectra(path, pop="1"), read_spectra(path, pop="3")
    assert (first.counts.tolist(), first.dropped) == ([[1], [0]], {"monomorphic": 2})
    assert last.counts.tolist() == [[0, 2, 0], [0, 0, 0]] and "Kept population 3" in last.notes[0]


def test_populations_are_in_the_order_that_mspms_prints(write, capsys):
    # The first population is tiny, so it has almost no variation of its own.
    options = "10 20 -t 5 -I 2 4 6 -n 1 0.0001 -ej 9 1 2 -seeds 1 2 3"
    mspms_main(options.split())
    path = write("ms.out", f"mspms {options}\n" + capsys.readouterr().out.partition("\n")[2])
    assert read_spectra(path, pop="1").sites < 3
    assert read_spectra(path, pop="2").sites == pytest.approx(20 * 5 * np.sum(1 / np.arange(1, 6)), rel=0.4)


def test_a_fixed_number_of_sites_is_thinned(write):
    assert read_spectra(write("ms.out", "ms 6 2 -s 3" + BODY)).thinned
    aged = BODY.replace("0.3\n", "0.3\nallele ages: 1 2 3\nallele freqs: 2 3 2\n")
    assert not read_spectra(write("ms.out", "ms 6 2 -t 2 -a -seeds 1 2 3" + aged)).thinned


@pytest.mark.parametrize(
    ("options", "pop", "cause"),
    [
        ("-I 2 3 3 -F 2", "1", "all populations together"),
        ("-I 2 6 0", "2", "--pop: 1"),
        ("-I 2 5 1", "2", "one sequence"),
        ("-I 2 3 2", "1", "line 1: .*add up to 5"),
        ("-I 2 tbs tbs", "1", "line 1: -I must be followed"),
        ("-F 4", None, "line 1: -F must be at most 3"),
        ("-t 2", "1", "no command line with -I"),
        ("-I 1 4 -eI 0.5 2", None, "line 1: -eI adds samples from the past"),
        ("-f options.txt", None, "line 1: -f hides"),
        ("--transpose-segsites -t 2", None, "line 1: .*simulate without it"),
        (f"-t 2{BODY}ms 6 2 -t 2 -F 2", None, "line 16: this run differs"),
    ],
)
def test_refusals(options, pop, cause, write):
    with pytest.raises(InputError, match=cause):
        read_spectra(write("ms.out", f"ms 6 2 {options}{BODY}"), pop=pop)
