"""Population history from the full likelihood of each locus's site frequency spectrum, and from simulations."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.5.0.dev0"

# Names load on first use, so that the command and the exact solver start without importing JAX.
_HOMES = {
    "AncestorTimes": "inference.particles",
    "Bootstrap": "inference.checks.bootstrap",
    "Bottleneck": "models.histories",
    "Comparison": "inference.checks.comparison",
    "EpochRates": "models.histories",
    "Fit": "inference.fitting.fitted",
    "Goodness": "inference.checks.goodness",
    "History": "models.histories",
    "InputError": "_runtime.errors",
    "Intensity": "models.histories",
    "LocusEstimates": "inference.loci",
    "Loglik": "inference.results",
    "Model": "models.parameters",
    "Outliers": "inference.checks.outliers",
    "Particles": "inference.particles",
    "Piecewise": "models.histories",
    "RatioTest": "inference.checks.comparison",
    "Scan": "inference.results",
    "Skyline": "models.histories",
    "Spectra": "data.spectra",
    "Surface": "inference.surface",
    "Units": "inference.units",
    "Unlinked": "data.unlinked",
    "ancestor_times": "inference.particles",
    "bootstrap": "inference.checks.bootstrap",
    "check_fit": "inference.checks.goodness",
    "cluster": "_runtime.cluster",
    "compare": "inference.checks.comparison",
    "epoch_rates": "simulation.epochs",
    "estimate_loci": "inference.loci",
    "fit": "inference.fit",
    "in_units": "inference.units",
    "bootstrap_in_units": "inference.units",
    "loglik": "inference.loglik",
    "outliers": "inference.checks.outliers",
    "plot_check": "report.abc_plots",
    "plot_choice": "report.abc_plots",
    "plot_estimates": "report.abc_plots",
    "plot_history": "report.fit_plots",
    "plot_importance": "report.abc_plots",
    "plot_outliers": "report.fit_plots",
    "plot_profiles": "report.fit_plots",
    "plot_scan": "report.plot",
    "plot_scenarios": "report.scenarios",
    "plot_spectrum": "report.fit_plots",
    "plot_surface": "report.fit_plots",
    "ratio_test": "inference.checks.comparison",
    "read_demes": "io.demes.read",
    "read_spectra": "io.read",
    "read_unlinked": "io.read",
    "run_abc": "workflows.abc",
    "sample_particles": "inference.particles",
    "scan": "inference.scanning.scan",
    "scan_shard": "inference.scanning.scan",
    "scenario_rates": "simulation.epochs",
    "simulate": "simulation.spectra",
    "simulate_like": "simulation.spectra",
    "surface": "inference.surface",
    "tajimas_d": "stats.spectra",
    "write_report": "report.fit_report",
    "write_scan": "report.surface",
    "write_spectra": "io.spectra.table",
}

if TYPE_CHECKING:
    from jaxsfs import abc as abc
    from jaxsfs import core as core
    from jaxsfs._runtime.cluster import cluster as cluster
    from jaxsfs._runtime.errors import InputError as InputError
    from jaxsfs.data.spectra import Spectra as Spectra
    from jaxsfs.data.unlinked import Unlinked as Unlinked
    from jaxsfs.inference.checks.bootstrap import Bootstrap as Bootstrap
    from jaxsfs.inference.checks.bootstrap import bootstrap as bootstrap
    from jaxsfs.inference.checks.comparison import Comparison as Comparison
    from jaxsfs.inference.checks.comparison import RatioTest as RatioTest
    from jaxsfs.inference.checks.comparison import compare as compare
    from jaxsfs.inference.checks.comparison import ratio_test as ratio_test
    from jaxsfs.inference.checks.goodness import Goodness as Goodness
    from jaxsfs.inference.checks.goodness import check_fit as check_fit
    from jaxsfs.inference.checks.outliers import Outliers as Outliers
    from jaxsfs.inference.checks.outliers import outliers as outliers
    from jaxsfs.inference.fit import fit as fit
    from jaxsfs.inference.fitting.fitted import Fit as Fit
    from jaxsfs.inference.loci import LocusEstimates as LocusEstimates
    from jaxsfs.inference.loci import estimate_loci as estimate_loci
    from jaxsfs.inference.loglik import loglik as loglik
    from jaxsfs.inference.particles import AncestorTimes as AncestorTimes
    from jaxsfs.inference.particles import Particles as Particles
    from jaxsfs.inference.particles import ancestor_times as ancestor_times
    from jaxsfs.inference.particles import sample_particles as sample_particles
    from jaxsfs.inference.results import Loglik as Loglik
    from jaxsfs.inference.results import Scan as Scan
    from jaxsfs.inference.scanning.scan import scan as scan
    from jaxsfs.inference.scanning.scan import scan_shard as scan_shard
    from jaxsfs.inference.surface import Surface as Surface
    from jaxsfs.inference.surface import surface as surface
    from jaxsfs.inference.units import Units as Units
    from jaxsfs.inference.units import bootstrap_in_units as bootstrap_in_units
    from jaxsfs.inference.units import in_units as in_units
    from jaxsfs.io.demes.read import read_demes as read_demes
    from jaxsfs.io.read import read_spectra as read_spectra
    from jaxsfs.io.read import read_unlinked as read_unlinked
    from jaxsfs.io.spectra.table import write_spectra as write_spectra
    from jaxsfs.models.histories import Bottleneck as Bottleneck
    from jaxsfs.models.histories import EpochRates as EpochRates
    from jaxsfs.models.histories import History as History
    from jaxsfs.models.histories import Intensity as Intensity
    from jaxsfs.models.histories import Piecewise as Piecewise
    from jaxsfs.models.histories import Skyline as Skyline
    from jaxsfs.models.parameters import Model as Model
    from jaxsfs.report.abc_plots import plot_check as plot_check
    from jaxsfs.report.abc_plots import plot_choice as plot_choice
    from jaxsfs.report.abc_plots import plot_estimates as plot_estimates
    from jaxsfs.report.abc_plots import plot_importance as plot_importance
    from jaxsfs.report.fit_plots import plot_history as plot_history
    from jaxsfs.report.fit_plots import plot_outliers as plot_outliers
    from jaxsfs.report.fit_plots import plot_profiles as plot_profiles
    from jaxsfs.report.fit_plots import plot_spectrum as plot_spectrum
    from jaxsfs.report.fit_plots import plot_surface as plot_surface
    from jaxsfs.report.fit_report import write_report as write_report
    from jaxsfs.report.plot import plot_scan as plot_scan
    from jaxsfs.report.scenarios import plot_scenarios as plot_scenarios
    from jaxsfs.report.surface import write_scan as write_scan
    from jaxsfs.simulation.epochs import epoch_rates as epoch_rates
    from jaxsfs.simulation.epochs import scenario_rates as scenario_rates
    from jaxsfs.simulation.spectra import simulate as simulate
    from jaxsfs.simulation.spectra import simulate_like as simulate_like
    from jaxsfs.stats.spectra import tajimas_d as tajimas_d
    from jaxsfs.workflows.abc import run_abc as run_abc
else:
    __all__ = [*_HOMES, "__version__", "abc", "core"]

    def __getattr__(name: str) -> object:
        if name in ("abc", "core"):
            return import_module(f"jaxsfs.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'jaxsfs' has no attribute {name!r}")
        return getattr(import_module(f"jaxsfs.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
