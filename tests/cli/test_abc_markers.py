"""Microsatellites, sequences and migration through the command."""

import shutil
from pathlib import Path

import demes
import numpy as np
import pytest

from jaxsfs import InputError, abc

EXAMPLE = Path(__file__).parents[2] / "examples" / "islands"
# The microsatellites have the shapes of runtime/test_scaling_out.py, and share its compiled code.
MIXED = """
joint_sfs = 2
[data]
individuals = { west = 5, east = 5 }
loci = 30
[[microsatellites]]
loci = 40
motif = 2
rate = "UN[1e-4,1e-3]"
[[scenario]]
sizes = "500 500"
events = "0 sample 1\\n0 sample 2\\n30 pulse 1 2 0.2\\n300 merge 1 2"
"""


@pytest.mark.thorough
def test_run_finds_the_examples_migration_and_writes_it_as_demes(command):
    shutil.copytree(EXAMPLE, "islands")
    assert command.json("abc simulate islands --records 70 --out run")["loci"] == 31
    found = command.json("abc run islands --records 4000 --out run --target N_east*mumic_1 --trees 50")
    assert found["scenario"] == 2 and found["targets"]["m"]["q05"] < 0.0005 < found["targets"]["m"]["q95"]
    assert found["targets"]["N_east*mumic_1"]["q05"] < 0.5 < found["targets"]["N_east*mumic_1"]["q95"]
    assert demes.load("run/fitted.yaml").migrations[0].rate == pytest.approx(found["targets"]["m"]["median"], 1e-6)
    assert "30 microsatellites" in Path("run/report.html").read_text()
    grown = abc.open_table("run", "islands")
    assert np.array_equal(grown.statistics[:200], abc.simulate("islands", 200, progress=False).statistics)
    command.text("abc export islands --out run --to copy")
    shutil.copy("islands/markers.mss", "copy/data.mss")
    assert np.array_equal(abc.import_table("copy", "imported").statistics, grown.statistics)
    command.text("abc estimate islands --out run --scenario 1 --target t --method ridge --demes isolation.yaml")
    assert not demes.load("isolation.yaml").migrations
    Path("islands/project.toml").write_text((EXAMPLE / "project.toml").read_text().replace("kappa = 10", "kappa = 9"))
    assert "a change in the mutation models" in command.refusal("abc simulate islands --records 5000 --out run")


@pytest.mark.thorough
def test_snps_and_microsatellites_share_one_table_with_a_users_statistic(command):
    Path("design.toml").write_text(MIXED)
    assert command.json("abc dataset design.toml --set umic_1=5e-4 --out a.snp")["files"] == ["a.snp", "a.mss"]
    text = MIXED.replace("individuals = { west = 5, east = 5 }\nloci = 30", 'file = "a.snp"')
    Path("project.toml").write_text(text.replace("loci = 40", 'file = "a.mss"'))
    project = abc.load_project(".").with_summaries(abc.Statistic("rare", lambda data: data.snps.counts.mean(1)))
    row = abc.simulate_statistics(project, 1, [[5e-4]], progress=False)[0]
    observed = abc.observe(project)
    assert {"HWm_1", "NAL_1_2", "JSFS_1.2_0.1", "JSFS_1_1.2_2.2", "rare_2"} <= set(observed)
    assert np.allclose(row, list(observed.values()), atol=1e-4)
    abc.simulate(project, 3, "run", progress=False)
    with pytest.raises(InputError, match="a change in the statistics"):
        abc.open_table(
            "run", abc.load_project(".").with_summaries(abc.Statistic("rare", lambda d: d.snps.counts.max(1)))
        )
