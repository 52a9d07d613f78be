"""Recombining genomes, sweeps, and the real files."""

import msprime
import numpy as np
import pytest
from scipy import stats

import jaxsfs
from jaxsfs import InputError, Model, Spectra, fit, read_spectra
from tests.reference.peers import msprime_counts, recombining, swept_counts


def test_recombination_is_noticed_and_does_not_bias_the_default(tmp_path):
    recombining(8, 600_000, 1e-3, 3e-3, seed=1).dump(tmp_path / "a.trees")
    spectra = read_spectra(tmp_path / "a.trees", window=2_000)
    default, full = (fit(spectra, free=["theta", "beta"], theta_shape=np.inf, likelihood=x) for x in ("auto", "full"))
    assert default.likelihood == "composite" and "four-gamete" in default.notes[0] and default.aic is None
    assert default.intervals["beta"][0] < 0 < default.intervals["beta"][1] and full.intervals["beta"][1] < 0
    assert abs(default.estimates["theta"] - 2) < np.ptp(default.intervals["theta"]) < 0.6  # four standard errors
    passing = read_spectra(tmp_path / "a.trees", window=2_000, four_gamete="drop")
    assert len(passing) == len(spectra) - len(spectra.four_gamete_failures) and not passing.four_gamete_failures


def test_linked_windows_are_noticed(tmp_path):
    recombining(4, 600_000, 2e-3, 1e-5, seed=2).dump(tmp_path / "a.trees")
    assert "linked" in fit(read_spectra(tmp_path / "a.trees", window=2_000), free="theta").notes[0]


def test_outliers_hold_their_rate_and_find_sweeps():
    neutral, swept = msprime_counts(12, 1_500, 10, 0), swept_counts(12, 60, 10, seed=1)
    scan = jaxsfs.outliers(Spectra.from_counts(np.vstack([neutral, swept])), Model(10))
    assert stats.kstest(scan.p[:1_500], "uniform").pvalue > 0.001
    found = scan.found(0.1)
    assert (
        np.sum(found >= 1_500) > 15
        and stats.binomtest(np.sum(found < 1_500), len(found), 0.1, "greater").pvalue > 0.001
    )
    by_d = np.argsort(np.nan_to_num(scan.tajimas_d))[: len(found)]
    assert np.sum(found >= 1_500) > np.sum(by_d >= 1_500)
    wrong = jaxsfs.outliers(Spectra.from_counts(neutral), Model(20))
    assert stats.kstest(wrong.p, "uniform").pvalue < 0.001


def test_tajimas_d_matches_tskit():
    trees = msprime.sim_mutations(msprime.sim_ancestry(6, random_seed=1), 3, discrete_genome=False, random_seed=1)
    spectra = Spectra.from_counts(trees.allele_frequency_spectrum(polarised=True)[1:-1])
    assert jaxsfs.tajimas_d(spectra)[0] == pytest.approx(trees.Tajimas_D())
    assert jaxsfs.tajimas_d(spectra.fold())[0] == pytest.approx(trees.Tajimas_D())


def test_the_yoruba_spectrum_shows_an_expansion_and_misorientation(shared_data):
    path = shared_data / "sfs/dadi-1kg/1KG.YRI.20.synonymous.snps.unfold.fs"
    with pytest.raises(InputError, match="not the spectrum of one locus"):
        read_spectra(path)
    step = jaxsfs.Piecewise([None], [None])
    result = fit(jaxsfs.read_unlinked(path), history=step, free=["theta", "history", "misorientation"])
    assert result.intervals["size_1"][1] < 0.6 and result.intervals["misorientation"][0] > 0.01
    assert (
        jaxsfs.check_fit(result).p_value
        > 0.01
        > jaxsfs.check_fit(fit(jaxsfs.read_unlinked(path), free="theta")).p_value
    )
