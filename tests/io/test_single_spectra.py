"""The spectra that other programs write: their folding, and the bases behind them."""

import numpy as np
import pytest

from jaxsfs import InputError, read_spectra, read_unlinked
from jaxsfs.io.readers import holds_unlinked_sites

COUNTS = [1000, 500, 333, 250, 200]
OBS = "1 observations\nd0_0\td0_1\td0_2\td0_3\td0_4\td0_5\td0_6\n97717\t1000\t500\t333\t250\t200\t0\n"
REALSFS = "97717.21 999.63 501.12 332.48 250.91 198.65 0.000000 \n"
BLUEPRINT = """#input setting
popid: island # no white space
nseq: 6 # sequences
L: 100000 # all sites
whether_folded: false
SFS: \t1000\t500 333 250 200 # from singletons up
#smallest_size_of_SFS_bin_used_for_estimation: 2
nrand: 1 2 3 4
mu: 1.2e-8
year_per_generation: 24
"""
FOLDED_BLUEPRINT = BLUEPRINT.replace("false", "TRUE").replace("1000\t500 333 250 200", "1200 750 333")
PAIR = "1 observation\n\td0_0\td0_1\td0_2\td0_3\nd1_0\t9000 5 3 1\nd1_1\t7 2 0 4\nd1_2\t1 0 6 971\n"


def row(counts):
    return " ".join(f"{count:f}" for count in counts) + " \n"


def dadi(counts):
    return f"{len(counts)} unfolded\n{row(counts)}"


def neutral(n, theta=1000.0, folded=False):
    """Classes 0 to n of a million bases."""
    counts = np.r_[0, theta / np.arange(1, n), 0]
    if folded:
        counts = np.bincount(np.minimum(np.arange(n + 1), np.arange(n, -1, -1)), counts, n + 1)
    return np.r_[1e6 - counts.sum(), counts[1:]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("island_DAFpop0.obs", OBS),
        ("a.txt", "\ufeffMy data\r\n" + OBS.upper().replace("\t", ";").replace("\n", ";\r\n\r\n")),
        ("a_DAFpop3.obs", OBS.replace("d0", "d3").replace("\n", "\n\t").replace("97717", "9.7717e+04")),
        ("a_DSFS.obs", "1 observations. No. of demes and sample sizes are on next line\n1\t6\n" + OBS.split("\n")[2]),
        ("realsfs-output.sfs", REALSFS),
        ("a.txt", row([97000, 1000.25, 500, 333, 250, 199.75, 717])),
        ("a.blueprint", BLUEPRINT),
        ("a.txt", "\ufeff" + BLUEPRINT.upper().replace("\n", "\r\n\r\n").replace("100000", "1e5")),
        ("a.fs", dadi([97717, *COUNTS, 0])),
    ],
    ids=range(9),
)
def test_files_that_need_no_option(name, content, write):
    spectrum = read_unlinked(path := write(name, content))
    assert holds_unlinked_sites(path) and not spectrum.folded and not spectrum.omitted
    assert spectrum.counts == pytest.approx(COUNTS, abs=1.5) and spectrum.length == pytest.approx(100_000)


@pytest.mark.parametrize("n", [2, 4, 7, 8, 24, 98])
@pytest.mark.parametrize("folded", [False, True])
def test_other_sample_sizes(n, folded, write):
    counts = neutral(n, folded=folded)
    labels = " ".join(f"d0_{copies}" for copies in range(n + 1))
    for name, content in [
        (f"a_{'M' if folded else 'D'}AFpop0.obs", f"1 observation\n{labels}\n{row(counts)}"),
        ("a.sfs", row(counts)),
        ("a.blueprint", f"nseq: {n}\nL: 1000000\nwhether_folded: {folded}\nSFS: {row(counts[1:-1])}"),
    ]:
        spectrum = read_unlinked(write(name, content))
        assert spectrum.counts == pytest.approx(counts[1:-1]) and spectrum.length == pytest.approx(1e6)
        assert spectrum.folded == folded or n == 2


def test_a_folded_spectrum_marked_unfolded(write):
    content = "11 unfolded\n0 1111 625 476 417 200 0 0 0 0 0\n"
    for mask in ("", "1 0 0 0 0 0 1 1 1 1 1"):
        spectrum = read_unlinked(path := write("a.fs", content + mask))
        assert (spectrum.folded, spectrum.omitted, spectrum.sites, spectrum.length) == (True, (), 2829, None)
        assert "so it is folded" in spectrum.notes[0] and read_unlinked(path, folded=True).sites == 2829
    with pytest.raises(InputError, match="seems folded"):
        read_spectra(path, linked=True)
    pair = read_unlinked(write("a.fs", "4 4 unfolded\n0 900 300 90 900 400 200 0 300 200 0 0 90 0 0 0"), pop="1")
    assert pair.folded and pair.counts.tolist() == [2000, 0]


def test_folding_shows_in_a_large_sample_with_few_sites(write):
    counts = np.random.default_rng(1).poisson(neutral(1_000, theta=80, folded=True))
    assert read_unlinked(write("a.fs", dadi(counts))).folded


def test_a_doubtful_folding_is_refused(write):
    path = write("a.fs", dadi([0, 111, 62, 48, 42, 20, 0, 0, 0, 0, 0]))
    with pytest.raises(InputError, match=r"seems folded.*--folded"):
        read_unlinked(path)
    assert read_unlinked(path, folded=True).sites == 283


def test_sparse_unfolded_spectra_stay_unfolded(write):
    rng, empty = np.random.default_rng(1), 0
    for _ in range(250):
        n, steepness = rng.choice([4, 6, 10, 30, 100]), rng.choice([1, 2, 3])  # growth makes it steep
        counts = np.r_[0, rng.poisson(rng.choice([2, 8, 50]) / np.arange(1, n) ** steepness), 0]
        if counts.any() and not counts[n // 2 + 1 :].any():
            empty += 1
            assert not read_unlinked(write("a.fs", dadi(counts))).folded
    assert empty > 60


@pytest.mark.parametrize(
    ("name", "content", "length"),
    [
        ("a.obs", OBS.replace("97717", "0"), None),
        ("a.obs", OBS.replace("97717", "9000"), None),  # SNPs that these samples lack
        ("a.sfs", row([22.7, *COUNTS, 3]), None),
        ("a.fs", dadi([97717, *COUNTS, 0]) + "1 0 0 0 0 0 1", None),
        ("a.fs", dadi([97717, *COUNTS, 0]) + "0 1 0 0 0 0 1", 100_000),
        ("a.blueprint", BLUEPRINT.replace("100000", "2283"), None),
        ("a.txt", "".join(f"{i} {count}\n" for i, count in enumerate([97717, *COUNTS, 0])), 100_000),
    ],
    ids=range(7),
)
def test_only_invariant_sites_give_a_length(name, content, length, write):
    spectrum = read_unlinked(write(name, content))
    assert spectrum.length == length and spectrum.counts[1:].tolist() == COUNTS[1:]


def test_joint_observations(write):
    flat = "1 observations. No. of demes and sample sizes are on next line.\n2\t2 3\n9000 5 3 1 7 2 0 4 1 0 6 971\n"
    for content, pops in [(PAIR, ["pop1", "pop0"]), (flat, ["pop0", "pop1"])]:
        first, second = (read_unlinked(write("a.obs", content), pop=pop) for pop in pops)
        assert (first.counts.tolist(), second.counts.tolist(), first.length) == ([13], [7, 9], 10_000)
    assert read_unlinked(write("a_jointMAFpop1_0.obs", PAIR), pop="pop0").counts.tolist() == [16, 0]


def test_spectra_cut_at_the_middle_class_need_n(write):
    counts = neutral(8, folded=True)[:5]
    for path in (write("a.sfs", row(counts)), write("a_MAFpop0.obs", f"d0_0 d0_1 d0_2 d0_3 d0_4\n{row(counts)}")):
        with pytest.raises(InputError, match="--n"):
            read_unlinked(path)
        assert read_unlinked(path, n=8, folded=True).counts == pytest.approx([*counts[1:], 0, 0, 0])


def test_a_blueprint_gives_its_classes_and_scaling(write):
    largest = "largest_size_of_SFS_bin_used_for_estimation: {}\n".format
    spectrum = read_unlinked(write("a", BLUEPRINT.replace("#smallest", "smallest") + largest(4)))
    assert (spectrum.counts.tolist(), spectrum.length) == ([0, 500, 333, 250, 0], 100_000)
    assert any("--mutation-rate 1.2e-8 --generation-time 24" in note for note in spectrum.notes)
    assert read_unlinked(write("a", FOLDED_BLUEPRINT + largest(2))).counts.tolist() == [1200, 750, 0, 0, 0]
    assert read_unlinked(write("a", FOLDED_BLUEPRINT + largest(4))).counts.tolist() == [1200, 750, 333, 0, 0]
    assert read_spectra(write("a", BLUEPRINT), linked=True).lengths.tolist() == [100_000]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (OBS + OBS.split("\n")[2], {}, "line 4: expected one observation"),
        (OBS.replace("\t200\t0", ""), {}, "line 3: expected 7 counts"),
        (OBS.replace("d0_3", "d0_4"), {}, "line 2: expected the label d0_3"),
        (OBS.replace("333", "many"), {}, "line 3: a value is 'many'"),
        (OBS.partition("977")[0], {}, "line 2: .*truncated"),
        (OBS, {"n": 8}, "--n is 8"),
        (PAIR, {"pop": "1"}, "--pop: pop1, pop0"),
        (PAIR + PAIR.split("\n", 2)[2], {"pop": "pop0"}, "line 6: expected one observation"),
        ("1 observations. No. of demes\n3 999 999 999\n1 2 3", {}, "line 2: .*50,000,000 entries"),
        (REALSFS * 2, {}, "line 2: expected one spectrum"),
        (row([1e6, 500, 120, 30, 5, 520, 240, 90, 30, 8, 110, 100, 60, 40, 900]), {}, "joint spectrum"),
        (row(neutral(1_030)), {}, "2 to 1,024 sequences"),
        (BLUEPRINT.replace("nseq: 6", "nseq: 12"), {}, "line 6: an unfolded SFS of 12"),
        (BLUEPRINT.replace("false", "true"), {}, "line 6: a folded SFS of 6"),
        (BLUEPRINT.replace("false", "no"), {}, "line 5: whether_folded"),
        (BLUEPRINT.replace("100000", "100"), {}, "line 4: L must"),
        (BLUEPRINT.replace("SFS: ", "#"), {}, "sets SFS"),
        (BLUEPRINT + "nseq: 8", {}, "line 11: nseq is set on line 3"),
    ],
    ids=range(18),
)
def test_refusals(content, options, cause, write):
    with pytest.raises(InputError, match=cause):
        read_unlinked(write("a.txt", content), **options)


def test_real_spectra_are_as_they_say(shared_data):
    for name, n in [("bacteria-sfs/STAU_SFS.txt", 152), ("bacteria-sfs/Tuberculosis_SFS.txt", 33)]:
        spectrum = read_unlinked(path := shared_data / "sfs" / name)
        assert (spectrum.n, spectrum.folded, spectrum.length) == (n, False, None)
        assert not holds_unlinked_sites(path) and read_spectra(path, linked=True).sites == spectrum.sites
    assert read_unlinked(shared_data / "sfs/dadi-1kg/YRI_CEU.fs", pop="1").length is None
