import numpy as np
import pytest

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra


def test_one_spectrum_a_matrix_and_ragged_lists():
    assert Spectra.from_counts([4, 0, 1, 0]).n.tolist() == [5]
    assert Spectra.from_counts(np.ones((3, 4)), n=5).counts.dtype == np.int32
    ragged = Spectra.from_counts([[4, 0, 1, 0], [2, 1]], lengths=[100, 300])
    assert ragged.counts.tolist() == [[4, 0, 1, 0], [2, 1, 0, 0]]
    assert (ragged.n.tolist(), list(ragged.names)) == ([5, 3], ["L1", "L2"])
    assert ragged.theta_scales.tolist() == [0.5, 1.5]
    assert repr(ragged) == "Spectra(2 loci, n = 3 to 5, 8 sites, unfolded)"


def test_folded_rows_are_padded():
    assert Spectra.from_counts([3, 1], n=5, folded=True).counts.tolist() == [[3, 1, 0, 0]]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([], {}, "not empty"),
        ([[1, 2], [1, -2]], {}, "locus L2: S2 is -2"),
        ([1.5, 2], {}, "S1 is 1.5"),
        ([np.nan, 2], {}, "S1 is nan"),
        ([np.inf, 2], {}, "past the limit"),
        (["a"], {}, "must be numbers"),
        ([[[1]]], {}, "one spectrum"),
        ([1, 2], {"n": 5}, "ends at S4"),
        ([1, 2, 3], {"n": 3}, "S3 is 3"),
        ([1, 2, 3], {"n": 4, "folded": True}, "S3 is 3"),
        ([1, 2], {"folded": True}, "need n"),
        ([0], {"n": 1}, "from 2 to"),
        (np.zeros(1_024), {}, "not 1025"),
        ([100_001], {}, "past the limit"),
        ([1], {"n": [2, 2]}, "one for each"),
        ([1], {"names": ["a", "b"]}, "one name"),
        ([1], {"lengths": 0}, "positive"),
    ],
)
def test_bad_counts_are_refused(rows, options, cause):
    with pytest.raises(InputError, match=cause):
        Spectra.from_counts(rows, **options)


def test_fold_matches_the_definition_and_is_idempotent():
    rng = np.random.default_rng(1)
    rows = [rng.integers(0, 9, n - 1) for n in rng.integers(2, 12, 60)]
    folded = Spectra.from_counts(rows).fold()
    for row, result in zip(rows, folded.counts, strict=True):
        expected = np.zeros_like(result)
        for j, count in enumerate(row, 1):
            expected[min(j, len(row) + 1 - j) - 1] += count
        assert result.tolist() == expected.tolist()
    assert np.array_equal(folded.fold().counts, folded.counts)


@pytest.mark.parametrize("index", [1, -1, slice(1, None), [1], np.array([False, True])])
def test_selection(index):
    chosen = Spectra.from_counts([[4, 0, 1, 0], [2, 1]], names=["a", "b"], lengths=[10, 20])[index]
    assert (chosen.counts.tolist(), list(chosen.names), chosen.lengths.tolist()) == ([[2, 1]], ["b"], [20])


def test_iteration_ends():
    assert [locus.sites for locus in Spectra.from_counts([[1], [2]])] == [1, 2]
