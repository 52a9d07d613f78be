"""Inbreeding and linkage are measured in the data, and copied by the table."""

import json
from dataclasses import replace

import numpy as np
import pytest

from jaxsfs import abc
from jaxsfs.abc.dependence import Disequilibrium
from jaxsfs.abc.tables.manifest import CLASSIC, IMPORTED, WEIGHTED, new_manifest
from jaxsfs.abc.tables.store import Store
from jaxsfs.io.selection import LocusChoice
from jaxsfs.stats.linkage import design_effect
from tests.reference.stand_in_tables import store_stand_in

LIMIT = 4  # standard errors
MODEL = abc.ScenarioModel(
    abc.Scenario("N N", ["0 sample 1", "0 sample 2", "300 merge 1 2"]), {"N": "uniform(500, 5000)"}
)
DESIGN = abc.Design.of_individuals([10, 10], 1280)


def genotyped(frequencies, f=(0, 0), seed=0):
    """``frequencies`` are by individual, or by sample."""
    random, people = np.random.default_rng(seed), DESIGN.individuals
    frequencies = frequencies[people.samples] if len(frequencies) == 2 else frequencies
    first, second = (random.random((2, *frequencies.shape)) < frequencies).astype(np.int8)
    alike = random.random(first.shape) < np.array(f)[people.samples, None]
    return abc.Snps.of_genotypes(
        DESIGN.labels, people, np.full(first.shape[1], "A"), first + np.where(alike, first, second)
    )


def drifted(seed=0, loci=1280):
    random = np.random.default_rng([seed, 1])
    shared = random.uniform(0.1, 0.9, loci)
    return random.beta(5 * shared, 5 - 5 * shared, (2, loci))


def in_runs(snps, length):
    """Each of the first SNPs stands for so many that are wholly linked."""
    return snps.take(np.arange(len(snps.design.kinds)) // length)


def test_inbreeding_is_measured_in_each_sample_and_pooled_populations_show_none():
    assert Disequilibrium.measure(genotyped(drifted(), (0.5, 0))).inbreeding == (pytest.approx(0.5, abs=0.05), 0)
    assert not Disequilibrium.measure(genotyped(drifted()[np.arange(20) % 2]))


@pytest.mark.parametrize("length", [1, 3, 12])
def test_the_design_effect_is_the_length_of_wholly_linked_runs(length):
    found = np.array([design_effect(in_runs(genotyped(drifted(seed), seed=seed), length)) for seed in range(8)])
    assert abs(found.mean() - length) <= LIMIT * found.std(ddof=1) / np.sqrt(len(found))


def test_a_file_sorted_by_frequency_is_not_taken_for_linked():
    snps = genotyped(drifted())
    assert design_effect(snps.take(np.argsort(snps.minor))) == 1


@pytest.mark.thorough
def test_simulations_copy_the_inbreeding_and_the_noise_of_the_data():
    """The reference doubles gene copies in whole genotypes, and filters them afterwards."""
    loci, random = 160, np.random.default_rng(0)
    haploid = abc.Design.of_individuals([20, 20], {"H": 30_000})
    copies = abc.simulate_snps(
        abc.Project(abc.ScenarioModel(MODEL.scenarios, {"N": "UN[1,9999]"}), haploid), {"N": 4000}
    )
    first, second = copies.genotypes[::2], copies.genotypes[1::2]
    genotypes = first + np.where(random.random(first.shape) < 0.5, first, second)
    whole = abc.Snps.of_genotypes(DESIGN.labels, DESIGN.individuals, np.full(first.shape[1], "A"), genotypes)
    whole = LocusChoice().apply(replace(whole, design=replace(whole.design, maf=0.1)), "reference")
    sets = np.arange(len(whole.design.kinds) // loci * loci).reshape(-1, loci)
    reference = np.array([list(abc.observe(whole.take(own)).values()) for own in sets])

    def errors(dependence):
        own = [abc.JointSfs(2), abc.Statistic("loci", lambda data: (data.snps.sizes[0] > 0).sum())]
        project = abc.Project(MODEL, replace(DESIGN, maf=0.1), summaries=own)
        ours = abc.simulate_statistics(project, 1, np.full((200, 1), 2000), dependence=dependence, progress=False)
        assert (ours[:, -1] == 1280).all()
        ours = ours[:, : reference.shape[1]]
        gap = (ours.mean(0) - reference.mean(0)) / np.sqrt(ours.var(0) / 200 + reference.var(0) / len(sets))
        return np.abs(gap).max(), abs(np.log(ours.std(0) / reference.std(0)).mean()) / np.sqrt(
            1 / 400 + 0.5 / len(sets)
        )

    assert max(errors(Disequilibrium((0.5, 0.5), 8))) < LIMIT < min(errors(Disequilibrium()))


def test_only_the_default_table_takes_the_dependence_and_others_say_that_they_lack_it(tmp_path):
    plain = genotyped(drifted())
    project = abc.Project(MODEL, in_runs(genotyped(drifted(), (0.5, 0)), 8))
    assert not any("dependence" in new_manifest(project, kind, 0) for kind in (CLASSIC, IMPORTED))
    table = store_stand_in(project, tmp_path / "new")
    assert table.manifest["format"] == 2 and table.dependence == project.sources.dependence
    assert ["P1" in note or "worth" in note for note in table.dependence.notes(DESIGN.labels, DESIGN)] == [True, True]
    chooser = abc.Study(project, table).chooser(method="rejection")
    abc.save_trained(chooser, tmp_path / "method")
    for data, warned in ((project, False), (plain, True)):
        assert ("data's inbreeding" in " ".join(abc.load_trained(tmp_path / "method")(data).warnings)) == warned
    assert Store.claim(tmp_path / "plain", new_manifest(abc.Project(MODEL, plain), WEIGHTED, 0)).manifest["format"] == 1

    earlier = {key: value for key, value in table.manifest.items() if key != "dependence"} | {"format": 1}
    (tmp_path / "new" / "table" / "table.json").write_text(json.dumps(earlier))
    assert "data's inbreeding and linkage" in " ".join(abc.Study(project, tmp_path / "new").check().warnings)
