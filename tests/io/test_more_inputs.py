"""Single spectra, haplotypes, tree sequences, Demes files, spaced blocks and omitted classes."""

import msprime
import numpy as np
import pytest

from jaxsfs import InputError, Spectra, read_demes, read_spectra, read_unlinked, write_spectra
from jaxsfs.data.sites import MISSING, Sites, tally
from tests.reference.peers import recombining


@pytest.fixture
def saved(tmp_path):
    def save(text, name="s.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('6 unfolded "A"\n90 9 4 2.5 1 7\n1 0 0 0 0 1\n', {}),
        ("\ufeff# made by dadi\r\n6\r\nnan 9 4 2.5 1 nan\r\n\r\n", {}),
        ("1\t9\n2\t4\n3\t2.5\n4\t1\n", {}),
        ("My spectrum\r\nclass;sites\r\n0;90\r\n1;9\r\n2;4\r\n\r\n3;2,5\r\n4;1\r\n5;7\r\n", {}),
        ("9,4,2.5,1", {"n": 5}),
        ("1 observations\nd0_0 d0_1 d0_2 d0_3 d0_4 d0_5\n90.000 9.000 4.000 2.500 1.000 7.000\n", {"n": 5}),
        ("9\n4\n2.5\n1\n", {"n": 5}),
        ('6 3 unfolded "A" "B"\n0 1 1 5 4 0 1 1 2 0 0 2.5 1 0 0 3 3 0\n', {"pop": "a"}),
    ],
)
def test_one_spectrum_in_many_forms(saved, text, options):
    spectrum = read_unlinked(saved(text), **options)
    assert spectrum.counts.tolist() == [9, 4, 2.5, 1] and not spectrum.folded and not spectrum.omitted


def test_folded_and_masked_spectra(saved):
    masked = read_unlinked(saved("7 folded\n0 9 4 2 0 0 0\n1 1 0 0 1 1 1\n"))
    assert (masked.counts.tolist(), masked.folded, masked.omitted) == ([0, 4, 2, 0, 0], True, (1,))
    assert read_unlinked(saved("1 9\n2 4\n3 2\n"), n=7, folded=True).counts.tolist() == [9, 4, 2, 0, 0, 0]
    assert read_unlinked(saved("1 9\n2 4\n3 2\n"), n=4, folded=True).counts.tolist() == [11, 4, 0]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("9 4 2 1", {}, "--n"),
        ("1 9\n2 4\n", {"folded": True}, "--n"),
        ("9 4 2 1", {"n": 12}, "has 4 classes"),
        ("9 4 2", {"n": 7}, "--folded"),
        ("9 4 2", {"n": 4, "window": 0}, "--window applies to other inputs"),
        ("9,,2,1", {"n": 5}, "line 1: a value is ''"),
        ("0 NA\n1 9\n2 4\n3 1\n", {}, "line 1: a value is 'NA'"),
        ("1;1.900\n2;412\n", {}, "thousands separator"),
        ("1 9\n3 4\n", {}, "line 2: the classes must count up"),
        ("1 9\n2 many\n", {}, "line 2"),
        ("1 9\n2 -4\n", {}, "each from 0"),
        ("500 90 40 20 0 0 0", {"n": 6}, "seems folded"),
        ("6 unfolded\n1 2 3\n", {}, "line 2: expected 6 numbers"),
        ('3 3 unfolded "A" "B"\n0 1 1 5 4 0 1 1 0\n', {}, "--pop: A, B"),
        ("3 3 unfolded\n0 1 1 5 4 0 1 1 0\n1 1 0 0 0 0 0 0 1\n", {"pop": "1"}, "masked"),
    ],
)
def test_ambiguous_spectra_are_refused(saved, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_unlinked(saved(text), **options)


def test_one_spectrum_is_a_locus_only_on_request(saved):
    path = saved("1 9\n2 4\n3 0\n")
    with pytest.raises(InputError, match=r"--unlinked.*--linked"):
        read_spectra(path)
    assert read_spectra(path, linked=True).counts.tolist() == [[9, 4, 0]]
    with pytest.raises(InputError, match="misread"):
        write_spectra(read_unlinked(path), path.with_suffix(".csv"))


def test_haplotypes_with_and_without_counts(saved):
    counted, plain = read_spectra(saved("1 0 0 2\n1 1 0 1\n0 0 0 3\n")), read_spectra(saved("1,0,0\n1,1,0\n0,0,1\n"))
    assert (counted.counts.tolist(), counted.dropped) == ([[1, 0, 1, 0, 0]], {"monomorphic": 1})
    assert plain.counts.tolist() == [[2, 1]]


@pytest.mark.parametrize("model", [None, msprime.JC69()])
def test_a_tree_sequence_matches_tskit(tmp_path, model):
    trees = recombining(8, 3_000, 0.02, 0.002, seed=1, model=model)
    trees = trees.delete_sites([site.id for site in trees.sites() if len(site.mutations) > 1])
    trees.dump(tmp_path / "a.trees")
    expected = trees.allele_frequency_spectrum(windows=range(0, 3_001, 100), polarised=True, span_normalise=False)[
        :, 1:8
    ]
    assert np.array_equal(read_spectra(tmp_path / "a.trees", window=100).counts, expected)
    spaced = read_spectra(tmp_path / "a.trees", window=100, spacing=200)
    assert np.array_equal(spaced.counts, expected[::3]) and spaced.names[1] == "a:301-400"
    assert spaced.dropped == {"between blocks": expected.sum() - spaced.sites}


def test_populations_and_invariant_tree_sequences(tmp_path):
    demography = msprime.Demography.island_model([1, 1], 1)
    for name, rate in (("a", 5), ("b", 0)):
        trees = msprime.sim_ancestry({0: 2, 1: 3}, demography=demography, random_seed=1)
        msprime.sim_mutations(trees, rate, discrete_genome=False, random_seed=1).dump(tmp_path / f"{name}.trees")
    spectra = read_spectra([tmp_path / "a.trees", tmp_path / "b.trees"], pop="POP_1")
    assert spectra.n.tolist() == [6, 6] and spectra.counts.any(axis=1).tolist() == [True, False]
    (tmp_path / "c.trees").write_bytes((tmp_path / "a.trees").read_bytes()[:500])
    with pytest.raises(InputError, match="truncated"):
        read_spectra(tmp_path / "c.trees")


def test_omitted_classes_survive_a_table_and_folding(tmp_path):
    spectra = Spectra.from_counts([[5, 2, 1, 3], [1, 0, 0, 0]]).omit(1)
    write_spectra(spectra, tmp_path / "t.csv")
    stored = read_spectra(tmp_path / "t.csv")
    assert (stored.omitted, stored.counts.tolist()) == ((1,), [[0, 2, 1, 3], [0, 0, 0, 0]])
    assert (
        stored.fold().counts[0].tolist() == [0, 3, 0, 0]
        and len(read_spectra(tmp_path / "t.csv", variable_only=True)) == 1
    )


def test_a_table_of_format_2_opens(saved):
    text = (
        "locus,n,S1,S2,S3,omitted,folded,invariant_kept,four_gamete_failure,format_version\na,4,0,2,0,S1 S-1,0,0,0,2\n"
    )
    spectra = read_spectra(saved(text))
    assert (spectra.omitted, spectra.invariant_kept, spectra.sites) == ((1, -1), False, 2)


def test_a_sub_sample_does_not_depend_on_the_alleles():
    rng = np.random.default_rng(1)
    lacks, keys = rng.random((1, 12, 600)) < rng.random((1, 12, 1)) * 0.2, np.arange(600) // 20

    def sizes(frequency):
        calls = np.where(lacks, MISSING, rng.random(lacks.shape) < frequency).astype(np.int8)
        zeros = np.zeros(600, np.int8)
        sites = Sites(calls, np.arange(600), zeros, zeros.astype(np.uint8), zeros > 0, zeros == 0, np.ones(600, int))
        found = tally(sites, keys, polarise=True, drop_samples=True)
        return found.n.tolist(), found.callable.tolist()

    assert sizes(0.01) == sizes(0.4) and 2 < np.mean(sizes(0.4)[0]) < 12


@pytest.mark.parametrize(
    ("demes", "cause"),
    [
        ("- {name: a, epochs: [{start_size: 10}]}\n- {name: b, epochs: [{start_size: 10}]}", "--deme: a, b"),
        ("- {name: a, epochs: [{start_size: 10, selfing_rate: 0.5}]}", "selfing"),
        ("- {name: a, epochs: [{start_size: -1}]}", "not a valid Demes file"),
        ("- [", "not a valid Demes file"),
    ],
)
def test_demes_refusals(saved, demes, cause):
    with pytest.raises(InputError, match=cause):
        read_demes(saved(f"time_units: generations\ndemes:\n{demes}\n"))
