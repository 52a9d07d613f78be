"""The simulator and the expected spectra under richer models, against msprime and each other."""

import msprime
import numpy as np
import pytest
from scipy import stats

import jaxsfs
from jaxsfs import Bottleneck, Model, Piecewise, Spectra, Unlinked, abc, simulate, simulate_like
from jaxsfs.likelihood.expected import Field
from tests.reference.brute import brute_loglik
from tests.reference.peers import bottleneck, msprime_counts

DEMES = """
time_units: years
generation_time: 5
demes:
- {name: old, epochs: [{start_size: 3000, end_time: 8000}, {start_size: 200, end_time: 3000}]}
- {name: new, ancestors: [old], epochs: [{start_size: 300, end_size: 1000}]}
"""


def largest_z(counts, expected):
    return np.max(np.abs(counts.mean(axis=0) - expected) / (counts.std(axis=0) / len(counts) ** 0.5))


def means_of(model, n):
    return Field(Spectra.from_counts([0] * (n - 1))).means(model.form, model.values)[0]


def test_a_bottleneck_matches_msprime():
    theirs = msprime_counts(8, 3_000, 10, 0, changes=bottleneck(0.05, 0.1, 0.2))
    right, wrong = (Model(10, history=Bottleneck(size, 0.1, 0.2)) for size in (0.05, 0.035))
    assert largest_z(theirs, means_of(right, 8)) < 4 < largest_z(theirs, means_of(wrong, 8))
    ours, others = (simulate(n=8, loci=20_000, **model.keywords, seed=1).counts.sum(axis=1) for model in (right, wrong))
    assert stats.ks_2samp(ours, theirs.sum(axis=1)).pvalue > 1e-3 > stats.ks_2samp(others, theirs.sum(axis=1)).pvalue


def test_a_demes_file_matches_msprime(tmp_path):
    import demes

    (tmp_path / "m.yaml").write_text(DEMES)
    history, demography = jaxsfs.read_demes(tmp_path / "m.yaml"), msprime.Demography.from_demes(demes.loads(DEMES))
    trees = msprime.sim_ancestry({"new": 3}, demography=demography, num_replicates=4_000, random_seed=1)
    lengths = np.array([t.allele_frequency_spectrum(mode="branch", polarised=True)[1:6] for t in trees])
    lengths /= 2 * history.individuals
    haploid = jaxsfs.read_demes(tmp_path / "m.yaml", ploidy=1)
    assert largest_z(lengths, means_of(Model(2, history=history), 6)) < 4
    assert largest_z(lengths, means_of(Model(2, history=haploid), 6)) > 4


def test_all_flaws_at_once_have_their_chances_and_means():
    model = Model(2, 0, 4, Piecewise([0.2], [3]), theta_shape=1.5, misorientation=0.15, epoch_betas=[-1.8])
    counts = simulate(n=5, loci=100_000, **model.keywords, seed=2).counts
    assert largest_z(counts, means_of(model, 5)) < 4 < largest_z(counts, means_of(model.replace(beta_2=4), 5))
    same = {"size": lambda t: np.where(t < 0.2, 1, 3), "shape": 1.5, "flip": 0.15, "betas": [(-1.8, 4.0)]}
    for spectrum in ([0, 0, 0, 0], [1, 1, 0, 0], [1, 0, 0, 1]):
        share, (expected, error) = (counts == spectrum).all(axis=1).mean(), brute_loglik(spectrum, 2, **same)
        assert abs(np.log(share) - expected) < 4 * np.sqrt(error**2 + 1 / (share * len(counts)))


def test_beta_varies_between_loci():
    model = Model(3, beta=-1, beta_spread=2)
    counts = simulate(n=9, loci=60_000, **model.keywords, seed=3).counts
    assert largest_z(counts, means_of(model, 9)) < 4 < largest_z(counts, means_of(Model(3, beta=-1), 9))


def test_new_data_keep_the_design():
    n, lengths = np.resize([4, 9], 4_000), np.resize([100, 100, 300, 300], 4_000)
    design = simulate(n=n, loci=4_000, theta=50, lengths=lengths, folded=True, seed=1).omit(1)
    again = simulate_like(design, Model(2), seed=2)
    sites = again.counts.sum(axis=1).reshape(-1, 4)
    assert largest_z(sites, np.repeat([1, 3], 2) * np.tile([1 / 2, np.sum(1 / np.arange(2, 8))], 2)) < 4
    assert (
        not again.counts[:, [0, 4]].any() and simulate_like(design.variable(), Model(0.05), seed=3).counts.any(1).all()
    )


def test_the_poisson_field_in_closed_form():
    counts = [11, 4, 0, 3]
    expected = stats.poisson.logpmf(counts, 9 / np.arange(1, 5))
    assert jaxsfs.loglik(Unlinked.from_counts(counts), theta=9).loglik == pytest.approx(expected.sum(), abs=1e-6)
    assert jaxsfs.loglik(Unlinked.from_counts(counts).omit(-1), theta=9).loglik == pytest.approx(expected[:3].sum())
    surface = jaxsfs.scan(Unlinked.from_counts(counts), theta=[2, 9], growth=[0, 1])
    assert surface.loglik[1, 0, 0] == pytest.approx(expected.sum())


def test_epoch_rates_from_two_simulators_agree():
    demography = msprime.Demography.isolated_model([500, 500])
    demography.add_mass_migration(800, source=1, dest=0, proportion=1)
    trees = msprime.sim_ancestry({0: 1, 1: 1}, demography=demography, num_replicates=4_000, random_seed=1)
    scenario = abc.Scenario("N N", "0 sample 1\n0 sample 2\nt merge 1 2")
    theirs = jaxsfs.epoch_rates(trees, unit=1_000)

    def z(time):
        ours = jaxsfs.scenario_rates(scenario, {"N": 500, "t": time}, [2, 2], unit=1_000)
        return np.abs(np.subtract(*(list(own.values.values()) for own in (ours, theirs)))) / np.hypot(
            ours.se, theirs.se
        )

    assert z(800).max() < 4 < z(1_300).max()


def test_sizes_through_time():
    model = Model(1, history=Piecewise([0.1, 0.4], [0.2, 3], [5, -6, 0]))
    assert model.sizes([0.05, 0.2, 1]) == pytest.approx([np.exp(-0.25), 0.2 * np.exp(0.6), 3], rel=1e-6)
