"""The SNP simulator against exact values and msprime. Each comparison must also reject a wrong model."""

from functools import cache

import msprime
import numpy as np
import pytest
from scipy.stats import binom

from jaxsfs import InputError, abc
from jaxsfs._runtime.seeds import seed_words
from jaxsfs.simulation.snps import simulator
from jaxsfs.simulation.snps.simulator import SnpSimulator
from tests.reference.msprime_snps import branch_lengths, expectation, genealogies

LIMIT = 4.5  # standard errors, for up to a few hundred cells
LOCI = 200_000
SAMPLES = "0 sample 1\n0 sample 2\n60 sample 3\n"

# All have three samples and as many steps at most as the first, so that they share compilations.
MODEL = abc.ScenarioModel(
    [
        abc.Scenario("N 300 800", SAMPLES + "150 split 2 1 3 0.3\n200 varNe 3 200\n700 merge 1 3"),
        abc.Scenario("N 300 300", SAMPLES + "12 varNe 1 300\n100 merge 1 2\n100 merge 1 3\n100 varNe 1 100"),
        abc.Scenario("N 1 1", "0 sample 1\n" * 3),
        abc.Scenario("5 1 1", "0 sample 1\n" * 3 + "N varNe 1 100000"),
        abc.Scenario("N 1 1", "0 sample 1\n" * 3 + "200 varNe 1 N"),
        abc.Scenario("1000 1000 1", "0 sample 1\n" * 3 + "0 split 1 2 3 0.9999\nN merge 2 3"),
    ],
    {"N": "UN[1,10000]"},
)
COPIES = (6, 4, 4)


@cache
def lengths(scenario, size):
    if scenario == 1:
        events = [(150, "split", 1, 0, 2, 0.3), (200, "varNe", 2, 200), (700, "merge", 0, 2)]
        trees = genealogies([size, 300, 800], [(0, 0, 6), (1, 0, 4), (2, 60, 4)], events, 40_000)
    else:
        # msprime would give a change at generation 12 to the parents drawn then.
        events = [(12.001, "varNe", 0, 300), (100, "merge", 0, 1), (100, "merge", 0, 2), (100, "varNe", 0, 100)]
        model = [msprime.DiscreteTimeWrightFisher(duration=12), "hudson"]
        trees = genealogies([size, 300, 300], [(0, 0, 6), (1, 0, 4), (2, 60, 4)], events, 30_000, model=model)
    return branch_lengths(trees, COPIES)


def individuals(copies=COPIES, **options):
    return abc.Design.of_individuals([n // 2 for n in copies], LOCI, **options)


def counts_of(design, scenario, size, classic=False, seed=0):
    return abc.simulate_snps(
        abc.Project(MODEL, design), {"N": size}, scenario=scenario, classic=classic, seed=seed
    ).counts


def features(counts):
    """Powers and cross products of frequencies, and the indicators of each sample's count."""
    p = counts.T / np.array(COPIES)
    indicators = [counts[i] == k for i, n in enumerate(COPIES) for k in range(n + 1)]
    pairs = [(p[:, i] - p[:, j]) ** 2 for i, j in ((0, 1), (0, 2), (1, 2))]
    return np.column_stack([p, p * (1 - p), *pairs, p.prod(1), *indicators, counts.sum(0) == 1])


def scores(counts, reference, kept, classic, values=None):
    grid = np.indices(np.add(COPIES, 1)).reshape(3, -1)
    values = features(grid) * kept.ravel()[:, None] if values is None else values
    mean, error = expectation(reference, values, kept, classic)
    ours = features(counts)
    return np.abs(ours.mean(0) - mean) / np.sqrt(error**2 + ours.var(0) / len(ours) + 1e-12)


def passing(least):
    total = np.indices(np.add(COPIES, 1)).sum(0)
    return (np.minimum(total, sum(COPIES) - total) >= least) * 1.0


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(("maf", "least"), [(0, 1), (0.2, 3)])
def test_admixture_and_serial_samples_agree_with_msprime(maf, least, classic):
    design, kept = individuals(maf=maf), passing(least)
    counts = counts_of(design, 1, 500, classic)
    assert scores(counts, lengths(1, 500), kept, classic).max() < LIMIT
    assert scores(counts, lengths(1, 500), kept, not classic).max() > LIMIT
    assert scores(counts_of(design, 1, 550, classic), lengths(1, 500), kept, classic).max() > LIMIT


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.thorough
def test_a_severe_bottleneck_agrees_with_msprimes_wright_fisher_generations(classic):
    assert scores(counts_of(individuals(), 2, 10, classic), lengths(2, 10), passing(1), classic).max() < LIMIT
    assert scores(counts_of(individuals(), 2, 9, classic), lengths(2, 10), passing(1), classic).max() > LIMIT


def test_pools_agree_with_msprime_at_each_locus_own_depth():
    """Half of the loci have the depths that ``features`` expects, and the others pass the filter far more easily."""
    depths = np.tile(np.array([COPIES, (60, 50, 40)]).T, LOCI // 2)
    design = abc.Design.of_pools(COPIES, LOCI, depth=depths, mrc=3)
    chances = [binom.pmf(np.arange(n + 1), n, np.arange(n + 1)[:, None] / n) for n in COPIES]
    reads = np.einsum("ai,bj,ck->abcijk", *chances).reshape(175, 175) * passing(3).ravel()
    values = reads @ features(np.indices(np.add(COPIES, 1)).reshape(3, -1))
    right, wrong = (counts_of(design, 1, size)[:, ::2] for size in (500, 550))
    assert scores(right, lengths(1, 500), reads.sum(1), False, values).max() < LIMIT
    assert scores(wrong, lengths(1, 500), reads.sum(1), False, values).max() > LIMIT


def test_each_locus_keeps_its_own_missing_data():
    design = individuals()
    copies = design.copies.copy()
    copies[:, 1::2] = [[1], [0], [2]]
    counts = counts_of(abc.Design(design.labels, design.kinds, copies), 1, 500)
    assert (counts <= copies).all() and set(counts[:, 1::2].sum(0)) == {1, 2}
    assert scores(counts[:, ::2], lengths(1, 500), passing(1), False).max() < LIMIT


def assert_share(hits, expected):
    assert abs(hits.mean() - expected) < LIMIT * np.sqrt(expected * (1 - expected) / len(hits))


def test_constant_size_gives_the_known_spectrum():
    total = counts_of(individuals((60, 40, 20)), 3, 1000).sum(0)
    spectrum = 1 / np.arange(1, 120)
    for count in (1, 2, 3, 10, 60, 119):
        assert_share(total == count, spectrum[count - 1] / spectrum.sum())


@cache
def lengths_of_120(size, model):
    return branch_lengths(genealogies([size], [(0, 0, 120)], [], 3000, model=model), [120])


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("size", [40, *(pytest.param(size, marks=pytest.mark.thorough) for size in (2, 150))])
def test_more_lineages_than_individuals_give_the_wright_fisher_spectrum(size, classic):
    """The coalescent takes over after 128 generations with 40 individuals, and at 43 lineages with 150."""
    total = counts_of(individuals((60, 40, 20)), 5, size, classic).sum(0)
    classes = np.digitize(np.arange(121), [2, 3, 5, 10, 30, 60, 90])[:, None] == np.arange(8)
    ours = classes[total]

    def worst(model):
        mean, error = expectation(lengths_of_120(size, model), classes * 1.0, np.ones(121), classic)
        return np.max(np.abs(ours.mean(0) - mean) / np.sqrt(error**2 + ours.var(0) / LOCI + 1e-9))

    assert worst("dtwf") < LIMIT < worst("hudson")


@pytest.fixture
def three_copies(monkeypatch):
    monkeypatch.setattr(simulator, "_CELLS_IN_A_BATCH", 1)  # one record at a time, as is compiled for the others
    return abc.Design(("a", "b", "c"), np.full(LOCI, "A"), np.ones((3, LOCI), np.int32))


def test_the_few_genealogies_that_outlast_a_bottleneck_get_their_weight(three_copies):
    """One in 15,000 keeps two lineages until the large ancestor, and those hold half of the SNPs."""
    size, ancestor, units = 10, 200_000, 10
    three, two = np.exp(-3 * units), 1.5 * (np.exp(-units) - np.exp(-3 * units))
    time_3, time_2 = size * (1 - three) / 3 + ancestor * three / 3, size * (1 - two - three) + ancestor * (two + three)
    doubletons = counts_of(three_copies, 4, units * size).sum(0) == 2
    assert_share(doubletons, time_2 / (2 * time_2 + 3 * time_3))


def test_rare_admixture_from_a_distant_population_gets_its_weight(three_copies):
    rare_length = 3 * 1e-4 * 1e7
    assert_share(counts_of(three_copies, 6, 1e7).sum(0) == 2, (2000 + rare_length) / (6000 + 2 * rare_length))


@pytest.mark.parametrize(("kind", "per_individual"), [("A", 1.5), ("H", 1), ("X", 1.35), ("Y", 0.25), ("M", 0.75)])
def test_locus_types_have_their_own_sizes(kind, per_individual):
    """A male in four. Two populations that parted t generations ago have FST = 1 - exp(-t/G) if the root is tiny."""
    scenario = abc.Scenario("1000 1000", "0 sample 1\n0 sample 2\n500 merge 1 2\n500 varNe 1 100")
    people = 32 if kind == "Y" else 8  # as many copies as M has, so that the two share a compilation
    design = abc.Design.of_individuals([people] * 2, dict.fromkeys("AHXYM", 20), males_per_female=1 / 3)
    design = design.take(np.flatnonzero(design.kinds == kind))
    table = abc.simulate(abc.Project(abc.ScenarioModel(scenario), design), 2000, classic=True, progress=False)
    copies = design.copies[:, 0].tolist()
    events = [(500, "merge", 0, 1), (500, "varNe", 0, 100)]
    trees = genealogies([1000] * 2, [(0, 0, copies[0]), (1, 0, copies[1])], events, 3000, per_individual=per_individual)
    reference = branch_lengths(trees, copies).reshape(3000, -1)
    p, q = np.indices(np.add(copies, 1)).reshape(2, -1) / np.array(copies)[:, None]
    between = p * (1 - q) + q * (1 - p)
    by_tree, square = (reference @ between**power / reference.sum(1) for power in (1, 2))
    ours = table.statistics[:, table.statistic_names.index("HBm_1.2")].astype(float)
    assert abs(ours.mean() - by_tree.mean()) < LIMIT * np.sqrt(ours.var() / 2000 + by_tree.var() / 3000)
    shared = by_tree.var() if kind in "YM" else 0  # only a shared genealogy's variance escapes averaging
    variance = shared + (square.mean() - by_tree.mean() ** 2 - shared) / 20
    assert ours.var() == pytest.approx(variance, rel=LIMIT * np.sqrt(2 / 2000 + 2 / 3000))


@pytest.mark.parametrize(
    ("scenario", "right", "wrong"), [(1, 1000, 1100), pytest.param(2, 8, 7, marks=pytest.mark.thorough)]
)
def test_a_shared_genealogy_agrees_with_msprime(scenario, right, wrong):
    """With nearly all individuals female, M has half the copies of A, so sizes are doubled."""
    lines = [
        ("N 600 1600", SAMPLES + "150 split 2 1 3 0.3\n200 varNe 3 400\n700 merge 1 3"),
        ("N 600 600", SAMPLES + "12 varNe 1 600\n100 merge 1 2\n100 merge 1 3\n100 varNe 1 200"),
    ]
    model = abc.ScenarioModel([abc.Scenario(*pair) for pair in lines], {"N": "UN[1,10000]"})
    design = abc.Design.of_individuals(COPIES, {"M": 1}, males_per_female=1e-6)
    (source,) = SnpSimulator(design, model.capacity, classic=False).sources

    def worst(size):
        steps = model.steps(model.given(scenario, np.full((100_000, 1), size)))
        counts = source.simulate(seed_words(0), np.arange(100_000, dtype=np.uint32), steps).counts
        return scores(np.asarray(counts)[:, :, 0].T, lengths(scenario, right / 2), passing(1), True).max()

    assert worst(right) < LIMIT < worst(wrong)


@pytest.mark.thorough
def test_linked_loci_pass_the_four_gamete_test_and_the_filter():
    design = abc.Design.of_individuals([12, 10, 8], {"Y": 40, "M": 60}, maf=0.1)
    snps = abc.simulate_snps(abc.Project(MODEL, design), {"N": 500})
    assert not any(mask.any() for mask in snps.failures().values())
    for kind in "YM":
        table = snps.genotypes[:, design.kinds == kind]
        derived = table[(table >= 0).all(1)].astype(int)
        shared, each = derived.T @ derived, derived.sum(0)
        assert ((shared == 0) | (shared == np.minimum.outer(each, each))).all() and len(set(each)) > 3


@pytest.mark.thorough
def test_records_side_by_side_as_on_a_gpu_equal_records_in_turn(accelerator):
    design = abc.Design.of_individuals([3, 2, 2], 100, maf=0.1)
    steps = MODEL.steps(MODEL.given([1, 2, 3, 2], [[500], [10], [100], [2]]))
    simulate = SnpSimulator(design, MODEL.capacity, classic=False).sources[0].simulate
    in_turn = simulate(seed_words(3), np.arange(4, dtype=np.uint32), steps)
    accelerator()
    side_by_side = simulate(seed_words(3), np.arange(4, dtype=np.uint32), steps)
    np.testing.assert_array_equal(in_turn.counts, side_by_side.counts)


@pytest.mark.thorough
def test_a_filter_that_nothing_passes_is_reported(monkeypatch):
    monkeypatch.setattr("jaxsfs.simulation.snps.unlinked.MOST_IDLE_LANES", 100_000)
    model = abc.ScenarioModel(abc.Scenario("1 1 1", SAMPLES + "100000000000000 merge 1 2\n100000000000000 merge 1 3"))
    with pytest.raises(InputError, match="scenario 1 hardly ever gives a SNP that passes the filter"):
        abc.simulate_snps(abc.Project(model, abc.Design.of_individuals([1, 1, 3], 50, maf=0.5)))
