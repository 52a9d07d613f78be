"""Statistics of microsatellites and sequences against DIYABC's own, and against values worked out by hand."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import hypergeom

from jaxsfs import InputError, abc
from jaxsfs.io.diyabc.results import read_observed

PROJECTS = "harmonia-microsat toy1 toy1-missing toy1-XH-missing toy2 toy2-missing-N toy2-four-samples-missing"


@pytest.mark.parametrize("name", PROJECTS.split())
def test_every_project_matches_diyabc(name, shared_data):
    ours, theirs = (
        abc.observe(shared_data / "diyabc" / name),
        read_observed(shared_data / "diyabc" / name / "statobsRF.txt"),
    )
    assert list(ours) == list(theirs) and np.allclose(list(ours.values()), list(theirs.values()), rtol=0, atol=1e-8)


def observed(tmp_path, *samples, motif=None):
    blocks = ("POP\n" + "".join(f"i , {genotype}\n" for genotype in sample.split()) for sample in samples)
    (tmp_path / "a.mss").write_text("title\nlocus\n" + "".join(blocks))
    return abc.observe(abc.read_markers(abc.Group(tmp_path / "a.mss", motif=motif)))


def test_microsatellites_by_hand(tmp_path):
    found = observed(tmp_path, "100100 100104", "100100 100100", "104104 104000", "120120", motif=2)
    lik = -math.log10((13 / 3) * (16 / 3) / 30 * 2 * (13 / 3) * (1 / 3) / 30) / 2
    expected = {"NAL_1_1": 2, "HET_1_1": 0.5, "VAR_1_1": 1, "MGW_1_1": 2 / 3, "N2P_1_2.3": 2, "DAS_1_1.2": 0.75}
    expected |= {
        "DM2_1_2.3": 4,
        "FST_1_2.4": 1,
        "LIK_1_1.2": lik,
        "AML_1_1.2.3": 0.75,
        "AML_1_2.1.3": 1,
        "AML_1_4.2.3": 0.5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_sequences_by_hand(tmp_path):
    found = observed(tmp_path, "<[AAAA]> <[AAAT]> <[ACAT]> <[ACGT]> <[]>", "<[NAAC]> <[TANC]> <[AAGC]>")
    tajima = (10 / 6 - 3 / (11 / 6)) / math.sqrt(3 / 181.5 + 6 * (23 / 54 - 18 / 22 + 49 / 121) / (170 / 36))
    expected = {"NHA_1_1": 4, "NSS_1_1": 3, "MPD_1_1": 10 / 6, "VPD_1_1": 2 / 3, "DTA_1_1": tajima, "PSS_1_1": 2}
    expected |= {"MNS_1_1": 4 / 3, "VNS_1_1": 2 / 9, "NHA_1_2": 2, "NH2_1_1.2": 6, "NS2_1_1.2": 4, "MPB_1_1.2": 26 / 12}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_joint_spectrum_is_the_mean_over_subsamples_whichever_allele_is_counted():
    design, random = abc.Design.of_individuals([4, 3], 50), np.random.default_rng(0)
    design = replace(design, copies=design.copies - random.integers(0, 5, (2, 50)).astype(np.int32))
    counts, model = random.integers(design.copies + 1), abc.ScenarioModel(abc.Scenario("9 9", "0 sample 1\n0 sample 1"))
    own = [abc.JointSfs(3), abc.Statistic("first", lambda data: data.snps.counts[0] @ np.arange(50))]
    found, flipped = (
        abc.observe(abc.Project(model, abc.Snps(design, c), summaries=own)) for c in (counts, design.copies - counts)
    )
    assert found == pytest.approx(flipped, abs=1e-6)
    usable = (design.copies >= 3).all(0)
    chance = [
        hypergeom.pmf(np.arange(4)[:, None], n[usable], c[usable], 3)
        for n, c in zip(design.copies, counts, strict=True)
    ]
    spectrum = chance[0] @ chance[1].T / usable.sum()
    cells = {(a, b): found[name] for a, b in product(range(4), repeat=2) if (name := f"JSFS_1.2_{a}.{b}") in found}
    assert len(cells) == 7 and cells == pytest.approx(
        {(a, b): spectrum[a, b] + spectrum[3 - a, 3 - b] for a, b in cells}, 1e-5
    )


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("own", lambda data: float(data.snps.counts[0, 0]), "JAX cannot trace the statistic own"),
        ("HWm_1", lambda _: 1, "named HWm_1"),
    ],
)
def test_a_statistic_that_cannot_serve_is_refused(name, function, message):
    model, design = abc.ScenarioModel(abc.Scenario("9", "0 sample 1")), abc.Design.of_individuals([2], 5)
    with pytest.raises(InputError, match=message):
        abc.simulate(abc.Project(model, design, summaries=abc.Statistic(name, function)), 1)
