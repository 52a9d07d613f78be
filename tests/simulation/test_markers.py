"""Every mutation model against msprime, under migration and growth. Each comparison must reject a wrong rate."""

from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp
import msprime
import numpy as np
import pytest
from scipy import stats

from jaxsfs import abc
from jaxsfs.data.panels import to_planes
from jaxsfs.stats.backend import Backend
from jaxsfs.stats.extras import Alleles
from jaxsfs.stats.microsatellites import MicrosatelliteStatistics
from jaxsfs.stats.sequences import SequenceStatistics
from tests.reference import msprime_markers as peer

LIMIT = 4.6  # standard errors, for some 400 statistics
SITES, FREQUENCIES, THEIRS, OURS = 20, np.array([0.4, 0.1, 0.15, 0.35]), 8000, 16_384
FREE = "UN[0,1]"
MODEL = abc.ScenarioModel(
    abc.Scenario("N 400", "0 sample 1\n40 sample 2\n0 growth 1 0.002\n0 migrate 1 2 0.002\n600 merge 2 1"),
    {"N": "UN[1,1e9]"},
    mutation=[
        abc.Stepwise(FREE),
        abc.Stepwise(FREE, FREE, FREE),
        abc.Substitution(FREE),
        abc.Substitution(FREE, "UN[0,50]", model="K2P", invariant=50),
        abc.Substitution(FREE, "UN[0,50]", model="HKY", gamma_shape=0.3),
        abc.Substitution(FREE, 2, "UN[0,50]", model="TN", invariant=20, gamma_shape=2),
    ],
)
TRUTH = {
    **{"N": 1000, "µmic_1": 1e-3, "µmic_2": 1e-3, "pmic_2": 0.4, "snimic_2": 5e-4},
    **{"µseq_3": 2e-5, "µseq_4": 6e-5, "k1seq_4": 4, "µseq_5": 6e-5, "k1seq_5": 3, "µseq_6": 8e-5, "k2seq_6": 9},
}


def site_kinds(data):
    """For each locus, its sites that show each pair of bases, and those that show three."""
    present = (data.sequences.alleles[..., None] == np.arange(4)).any(2)
    pairs = [present[..., i] & present[..., j] for i in range(4) for j in range(i)]
    return jnp.stack([*pairs, present.sum(-1) > 2], 1).sum(-1)


def length_kinds(data):
    """The first copy's length, its square, its offset from whole motifs, and whether it is at the lower limit."""
    length = data.microsatellites.alleles[:, 0] - 500
    return jnp.stack([length, length**2, length % 3, length == -9], 1)


@cache
def project(summaries=True):
    groups = [abc.Loci(1, motif=2, states=20), abc.Loci(1, motif=3, states=8), *[abc.Loci(1, sites=SITES)] * 4]
    blank, bases = abc.Markers.of_design([3, 2], groups), np.repeat(np.arange(4), (FREQUENCIES * SITES).astype(int))
    loci = [*blank.loci[:2], *(replace(x, alleles=(0 * x.alleles + bases).astype(np.int8)) for x in blank.loci[2:])]
    own = [abc.Statistic("sites", site_kinds), abc.Statistic("lengths", length_kinds), abc.JointSfs(2)]
    return abc.Project(MODEL, replace(blank, loci=tuple(loci)), summaries=own * summaries)


def ours(records=OURS, **changes):
    row = [(TRUTH | changes)[name] for name in MODEL.parameters]
    return abc.simulate_statistics(project(), 1, np.tile(row, (records, 1)), progress=False)


@cache
def theirs():
    demography = msprime.Demography.isolated_model([1000, 400], growth_rate=[0.002, 0])
    demography.set_migration_rate(0, 1, 0.002)
    demography.add_mass_migration(600, source=0, dest=1, proportion=1)
    samples = [msprime.SampleSet(3, 0), msprime.SampleSet(2, 1, time=40)]
    trees = list(msprime.sim_ancestry(samples, demography=demography, num_replicates=THEIRS, random_seed=1))
    short, long = peer.side_by_side(trees), peer.side_by_side(trees, SITES)
    offsets = np.stack([peer.lengths(short, 1e-3, 2, 20), peer.lengths(short, 1e-3, 3, 8, 0.4, 5e-4, seed=2)], 1)
    models = [(2e-5, ("JC",), 0, 0), (6e-5, ("K2P", 4), 50, 0), (6e-5, ("HKY", 3), 0, 0.3), (8e-5, ("TN", 2, 9), 20, 2)]
    bases = [
        peer.bases(long, SITES, rate, peer.jump_matrix(name, FREQUENCIES, *kappas), FREQUENCIES, *rest, seed=seed)
        for seed, (rate, (name, *kappas), *rest) in enumerate(models, 3)
    ]
    padded = np.pad(np.stack(bases, 1).reshape(-1, SITES, 10), ((0, 0), (0, 32 - SITES), (0, 0)), constant_values=4)
    planes, own = to_planes(padded).reshape(THEIRS, 4, 1, 3, 10), project().sources.marker_statistics
    values = MicrosatelliteStatistics(own.microsatellites, Backend()).of(offsets, own.motifs, own.width)
    values |= SequenceStatistics(own.sequences, Backend(), *own.layout).of(planes, 1)
    return np.hstack([own.finish(values), project().sources.extras.of(Alleles(None, offsets, planes))])


def scores(simulated):
    """By name: the difference of means, in standard errors."""
    error = np.sqrt(simulated.var(0, dtype=float) / len(simulated) + theirs().var(0) / THEIRS + 1e-14)
    return dict(
        zip(project().sources.names, np.abs(simulated.mean(0, dtype=float) - theirs().mean(0)) / error, strict=True)
    )


def test_every_statistic_agrees_with_msprime_in_its_mean_and_its_spread():
    simulated = ours()
    assert max(scores(simulated).values()) < LIMIT
    for share in (0.1, 0.5, 0.9):
        bound = np.quantile(theirs(), share, axis=0) + 1e-4
        one, other = (simulated <= bound).mean(0), (theirs() <= bound).mean(0)
        assert np.all(
            np.abs(one - other) <= LIMIT * np.sqrt(np.maximum(other * (1 - other), 1e-3) * (1 / OURS + 1 / THEIRS))
        )


def test_each_groups_rate_ten_percent_off_is_rejected():
    found = scores(ours(**{name: 1.1 * value for name, value in TRUTH.items() if name.startswith(("µ", "sni"))}))
    for group in range(1, 7):
        assert (
            max(score for name, score in found.items() if name.split("_")[1] == str(group) and name[0].isupper())
            > LIMIT
        )


@pytest.mark.parametrize(
    ("name", "wrong"), [("pmic_2", 0.5), ("snimic_2", 4e-4), ("k1seq_4", 3), ("k1seq_5", 4), ("k2seq_6", 6)]
)
def test_a_wrong_shape_of_mutation_is_rejected(name, wrong):
    assert max(scores(ours(OURS // 2, **{name: wrong})).values()) > LIMIT


def test_rates_far_past_saturation_give_the_stationary_laws_at_no_greater_cost():
    """These branches carry about a thousand mutations for each one that is drawn."""
    fast = {name: 1 for name in TRUTH if name.startswith(("µ", "sni"))}
    simulated, names = ours(2048, **fast), project().sources.names
    matrix = np.linalg.matrix_power(peer.stepwise_matrix(3, 8, 0.4, 0.5), 4096)[0]
    square = simulated[:, names.index("lengths_6")]
    assert abs(square.mean() - matrix @ (np.arange(22) - 9) ** 2) < 4 * stats.sem(square)
    differences = simulated[:, names.index("MPB_3_1.2")]
    assert abs(differences.mean() - 0.75 * SITES) < 4 * stats.sem(differences)


def test_the_sites_that_were_hit_give_the_statistics_of_whole_sequences_and_of_the_data_set():
    row = [[TRUTH[name] for name in MODEL.parameters]]
    plain = abc.simulate_statistics(project(False), 1, row * 50, progress=False)
    assert np.allclose(plain, ours(50)[:, : plain.shape[1]], atol=1e-5)
    assert np.allclose(list(abc.observe(abc.simulate_markers(project(False), TRUTH)).values()), plain[0], atol=1e-4)
    assert not jax.config.jax_enable_x64


def test_loci_draw_their_own_rates_from_a_truncated_gamma():
    quantity, shares = abc.Quantity("UN[0,1]", 1e-4, 2e-3, 2), np.random.default_rng(0).random((4, 5000))
    usual, none, low, high = quantity.among_loci(np.array([1e-3, 0, 1e-12, 1]), shares)
    drawn = np.random.default_rng(1).gamma(2, 5e-4, 20_000)
    assert (
        stats.ks_2samp(usual, drawn[(drawn > 1e-4) & (drawn < 2e-3)]).pvalue
        > 1e-3
        > stats.ks_2samp(usual, drawn).pvalue
    )
    assert not none.any() and (low == 1e-4).all() and high.min() >= 1e-4 and high.max() <= 2e-3
