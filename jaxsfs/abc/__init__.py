"""Approximate Bayesian computation on SNPs: scenarios, data, simulation and reference tables."""

from jaxsfs.abc.datasets import simulate_snps
from jaxsfs.abc.exchange import export_table, import_table
from jaxsfs.abc.project import Project, load_project, observe
from jaxsfs.abc.simulation import simulate, simulate_statistics
from jaxsfs.abc.table import Table, open_table
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.snps import read_snps, write_snps
from jaxsfs.models.scenarios.events import Merge, Resize, Sample, Split
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario

__all__ = [
    "Design",
    "Merge",
    "Prior",
    "Project",
    "Resize",
    "Sample",
    "Scenario",
    "ScenarioModel",
    "Snps",
    "Split",
    "Table",
    "export_table",
    "import_table",
    "load_project",
    "observe",
    "open_table",
    "read_snps",
    "simulate",
    "simulate_snps",
    "simulate_statistics",
    "write_snps",
]
