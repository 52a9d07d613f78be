"""Approximate Bayesian computation: scenarios, data, reference tables, choice and estimation."""

from jaxsfs.abc.analysis.archive import load_trained, save_trained
from jaxsfs.abc.analysis.fitted import as_demes, write_demes
from jaxsfs.abc.analysis.observations import read_observations
from jaxsfs.abc.analysis.results import Analysis, Check, Choice, Estimate, Estimates
from jaxsfs.abc.analysis.study import Study
from jaxsfs.abc.analysis.trained import Chooser, Estimator
from jaxsfs.abc.datasets import simulate_markers, simulate_snps
from jaxsfs.abc.project import Project, load_project, observe
from jaxsfs.abc.simulation import simulate, simulate_statistics
from jaxsfs.abc.spectra.study import Candidate, SpectraStudy
from jaxsfs.abc.tables.exchange import export_table, import_table
from jaxsfs.abc.tables.merging import merge_tables
from jaxsfs.abc.tables.table import Table, open_table
from jaxsfs.data.markers import Loci, Markers
from jaxsfs.data.snps import Design, Snps
from jaxsfs.io.demes.scenarios import scenario_from_demes
from jaxsfs.io.markers import Group, read_markers, write_markers
from jaxsfs.io.snps import read_snps, write_snps
from jaxsfs.models.mutation import Quantity, Stepwise, Substitution
from jaxsfs.models.scenarios.events import Grow, Merge, Migrate, Pulse, Resize, Sample, Split
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.scenarios.scenario import Scenario
from jaxsfs.stats.summaries import JointSfs, Statistic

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
    "Group",
    "Grow",
    "JointSfs",
    "Loci",
    "Markers",
    "Merge",
    "Migrate",
    "Prior",
    "Project",
    "Pulse",
    "Quantity",
    "Resize",
    "Sample",
    "Scenario",
    "ScenarioModel",
    "Snps",
    "SpectraStudy",
    "Split",
    "Statistic",
    "Stepwise",
    "Study",
    "Substitution",
    "Table",
    "as_demes",
    "export_table",
    "import_table",
    "load_project",
    "load_trained",
    "merge_tables",
    "observe",
    "open_table",
    "read_markers",
    "read_observations",
    "read_snps",
    "save_trained",
    "scenario_from_demes",
    "simulate",
    "simulate_markers",
    "simulate_snps",
    "simulate_statistics",
    "write_demes",
    "write_markers",
    "write_snps",
]
