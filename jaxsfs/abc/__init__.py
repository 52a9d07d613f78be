"""Approximate Bayesian computation on SNPs: scenarios, data, reference tables, choice and estimation."""

from jaxsfs.abc.archive import load_trained, save_trained
from jaxsfs.abc.bridge import Candidate, SpectraStudy
from jaxsfs.abc.datasets import simulate_snps
from jaxsfs.abc.exchange import export_table, import_table
from jaxsfs.abc.observations import read_observations
from jaxsfs.abc.project import Project, load_project, observe
from jaxsfs.abc.results import Analysis, Check, Choice, Estimate, Estimates
from jaxsfs.abc.simulation import simulate, simulate_statistics
from jaxsfs.abc.study import Study
from jaxsfs.abc.table import Table, open_table
from jaxsfs.abc.trained import Chooser, Estimator
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.snps import read_snps, write_snps
from jaxsfs.models.scenarios.events import Merge, Resize, Sample, Split
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario

__all__ = [
    "Analysis",
    "Candidate",
    "Check",
    "Choice",
    "Chooser",
    "Design",
    "Estimate",
    "Estimates",
    "Estimator",
    "Merge",
    "Prior",
    "Project",
    "Resize",
    "Sample",
    "Scenario",
    "ScenarioModel",
    "Snps",
    "SpectraStudy",
    "Split",
    "Study",
    "Table",
    "export_table",
    "import_table",
    "load_project",
    "load_trained",
    "observe",
    "open_table",
    "read_observations",
    "read_snps",
    "save_trained",
    "simulate",
    "simulate_snps",
    "simulate_statistics",
    "write_snps",
]
