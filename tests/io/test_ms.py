import msprime
import numpy as np
import pytest

from jaxsfs._runtime.errors import InputError
from jaxsfs.io import ms
from jaxsfs.io.read import read_spectra

HEADER = "./ms 4 3 -t 2\n11 22 33\n"
BODY = """
//
segsites: 0

//
segsites: 3
positions: 0.1 0.2 0.3
101
101
001
010

//
segsites: 2
positions: 0.1 0.2
00
01
10
11
"""


@pytest.mark.parametrize(
    "content",
    [
        HEADER + BODY,
        BODY,
        BODY.replace("//\n", ""),
        BODY.replace("//\n", "//\t0.5\n((1:0.1,2:0.1):1,(3:0.2,4:0.2):0.9);\ntime:\t1.1\t2.6\n"),
        "\ufeffRun 7\n" + (HEADER + BODY).upper().replace("-T", "-t").replace("\n", " \r\n\r\n"),
    ],
)
def test_hand_counts(content, write):
    spectra = read_spectra(write("ms.out", content))
    assert spectra.counts.tolist() == [[0, 0, 0], [1, 1, 1], [0, 2, 0]]
    assert list(spectra.four_gamete_failures) == ["L3"]


def test_invariant_replicates_take_n_from_the_command(write):
    assert read_spectra(write("ms.out", "ms 7 1 -t 0.1\n1\n\n//\nsegsites: 0\n")).n.tolist() == [7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BODY[:-3], "line 14: this replicate has 3 haplotypes"),
        (BODY[:-2], "line 19: this haplotype has 1 sites"),
        (BODY + "\n//\n", "line 21: .*truncated"),
        (BODY.replace("001", "021"), "line 10: .*not '2'"),
        (BODY.replace("001", "N01"), "line 10: expected a haplotype"),
        (HEADER.replace("4 3", "5 3") + BODY, "command line asks for 5"),
        (HEADER.replace("4 3", "4 9") + BODY, "asks for 9 replicates"),
        ("//\nsegsites: 0\n", "no usable site"),
        ("//\nsegsites: 2\n", "0 haplotypes"),
        ("//\nsegsites: 100001\n", "past the limit"),
        ("//\nsegsites: 1\n" + "1\n" * 1_025, "n must be"),
    ],
)
def test_bad_output(content, cause, write):
    with pytest.raises(InputError, match=f"ms.out.*{cause}"):
        read_spectra(write("ms.out", content))


def test_agrees_with_tskit(write, monkeypatch):
    monkeypatch.setattr(ms, "_CELLS_AT_ONCE", 100)
    text, expected = "", []
    for seed, trees in enumerate(msprime.sim_ancestry(9, ploidy=1, num_replicates=60, random_seed=1), 1):
        trees = msprime.sim_mutations(trees, 0.6, model="binary", discrete_genome=False, random_seed=seed)
        text += f"//\nsegsites: {trees.num_sites}\n"
        text += "".join("".join(map(str, row)) + "\n" for row in trees.genotype_matrix().T)
        expected.append(trees.allele_frequency_spectrum(polarised=True, span_normalise=False)[1:-1])
    spectra = read_spectra(write("ms.out", text))
    assert np.array_equal(spectra.counts, expected)
    assert not spectra.four_gamete_failures


def test_real_output(shared_data):
    spectra = read_spectra(shared_data / "sfs/ms-rehh/ms.out")
    assert spectra.counts.sum(1).tolist() == [15, 39]
