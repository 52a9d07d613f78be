"""A lack of heterozygotes in microsatellites and sequences is measured, and copied by the table."""

from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.abc.dependence import Disequilibrium
from jaxsfs.abc.tables.manifest import CLASSIC, new_manifest
from jaxsfs.data.markers import UNKNOWN, Microsatellite
from jaxsfs.data.panels import Panel, from_planes, to_planes
from jaxsfs.simulation.markers.inbreeding import Inbreeding
from jaxsfs.simulation.markers.simulator import Batch
from jaxsfs.stats.inbreeding import _heterozygotes, inbreeding_by_sample
from tests.reference.stand_in_tables import store_stand_in

LIMIT = 4  # standard errors
MUTATION = abc.Stepwise(1e-3), abc.Substitution(rate=2e-5)
MODEL = abc.ScenarioModel(
    abc.Scenario("N N", ["0 sample 1", "0 sample 2", "300 merge 1 2"]), {"N": "uniform(500, 5000)"}, mutation=MUTATION
)
DESIGN = abc.Markers.of_design([20, 20], [abc.Loci(15, motif=2), abc.Loci(15, sites=40)])


def in_equilibrium(design, random):
    def alleles(locus):
        chosen = random.integers(6, size=(len(design.samples), 2))
        return 100 + 2 * chosen if isinstance(locus, Microsatellite) else random.integers(4, size=(6, 40))[chosen]

    loci = (replace(locus, alleles=alleles(locus).astype(locus.alleles.dtype)) for locus in design.loci)
    return replace(design, loci=tuple(loci), observed=True)


def inbred(markers, f, random):
    def doubled(locus):
        alleles, alike = locus.alleles.copy(), random.random(len(markers.samples)) < np.array(f)[markers.samples]
        alleles[alike, 1] = alleles[alike, 0]
        return replace(locus, alleles=alleles)

    return replace(markers, loci=tuple(map(doubled, markers.loci)))


def test_the_mean_and_variance_of_heterozygotes_are_those_of_random_pairs():
    random, alleles = np.random.default_rng(0), np.repeat([0, 1, 2], [7, 4, 1])
    pairs = random.permuted(np.tile(alleles, (20_000, 1)), axis=1).reshape(-1, 6, 2)
    counts, (_, mean, variance) = (pairs[..., 0] != pairs[..., 1]).sum(1), _heterozygotes(alleles.reshape(-1, 2))
    for values, expected in ((counts, mean), ((counts - mean) ** 2, variance)):
        assert abs(values.mean() - expected) < LIMIT * values.std() / np.sqrt(len(values))


@pytest.mark.parametrize("loci", [slice(15), slice(15, None)], ids=["microsatellites", "sequences"])
def test_inbreeding_is_measured_in_each_sample(loci):
    random, design = np.random.default_rng(0), replace(DESIGN, loci=DESIGN.loci[loci])
    first, second = np.transpose(
        [inbreeding_by_sample(inbred(in_equilibrium(design, random), (0.5, 0), random)) for _ in range(20)]
    )
    assert abs(first.mean() - 0.5) < LIMIT * first.std(ddof=1) / np.sqrt(len(first)) and not second.any()


def test_only_whole_diploid_genotypes_are_doubled_and_unknown_bases_stay():
    random, records = np.random.default_rng(0), 100
    markers = in_equilibrium(DESIGN, random)
    repeat, alignment = markers.loci[0], markers.loci[-1]
    alignment.alleles[1, 0, 3] = alignment.alleles[2, 1, 5] = UNKNOWN
    repeat = replace(repeat, called=repeat.called & (np.arange(80) > 0).reshape(40, 2))
    panels = Panel.of(markers, [repeat]), Panel.of(markers, [alignment])
    bases = panels[1].bases([alignment])
    offsets, planes = np.tile(np.arange(80, dtype=np.int32), (records, 1, 1)), np.array([to_planes(bases)] * records)
    made, later = (Inbreeding(panels, (0.5, 0), 0)(first, Batch(None, offsets, planes, None)) for first in (0, 7))
    changed = np.asarray(made.offsets != offsets)[:, 0]
    assert np.flatnonzero(changed.any(0)).tolist() == list(range(3, 40, 2))
    assert abs(changed[:, 3:40:2].mean() - 0.5) < LIMIT * 0.5 / np.sqrt(19 * records)
    assert set(np.asarray(offsets - made.offsets).ravel().tolist()) == {0, 1}
    np.testing.assert_array_equal(made.offsets[7:], later.offsets[:-7])
    copied = from_planes(np.asarray(made.planes), np)
    assert (copied != bases).any() and ((copied == UNKNOWN) == (bases == UNKNOWN)).all()
    assert ((copied == bases) | (copied == np.roll(bases, 1, -1))).all() and (copied == bases)[..., ::2].all()


def test_the_default_table_and_its_trained_methods_keep_the_coefficients(tmp_path):
    random = np.random.default_rng(0)
    plain = abc.Project(MODEL, markers := in_equilibrium(DESIGN, random))
    project = plain.with_data(inbred(markers, (0.5, 0), random))
    table = store_stand_in(project, tmp_path / "inbred")
    assert table.manifest["format"] == 3 and table.dependence == project.sources.dependence
    assert "in P1" in table.dependence.notes(DESIGN.labels, None)[0]
    assert store_stand_in(plain, tmp_path / "plain").manifest["format"] == 1
    assert "dependence" not in new_manifest(project, CLASSIC, 0)
    abc.save_trained(abc.Study(project, table).chooser(method="rejection"), tmp_path / "method")
    for data, warned in ((project, False), (plain, True)):
        assert ("data's inbreeding" in " ".join(abc.load_trained(tmp_path / "method")(data).warnings)) == warned


@pytest.mark.thorough
def test_simulated_statistics_are_those_of_data_with_doubled_gene_copies():
    random, project = np.random.default_rng(0), abc.Project(MODEL, DESIGN)
    made = (abc.simulate_markers(project, {"N": 2000}, seed=seed) for seed in range(1, 61))
    reference = np.array([list(abc.observe(inbred(markers, (0.8, 0.3), random)).values()) for markers in made])

    def error(dependence):
        ours = abc.simulate_statistics(project, 1, np.full((400, 1), 2000), dependence=dependence, progress=False)
        gap = np.abs(ours.mean(0) - reference.mean(0))
        return (gap / np.sqrt(ours.var(0) / len(ours) + reference.var(0) / len(reference))).max()

    assert error(Disequilibrium(marker_inbreeding=(0.8, 0.3))) < LIMIT < error(Disequilibrium())
