"""Population history from the full likelihood of each locus's site frequency spectrum, and from simulations."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names load on first use, so that the command and the exact solver start without importing JAX.
_HOMES = {
    "Fit": "inference.results",
    "InputError": "_runtime.errors",
    "Loglik": "inference.results",
    "Model": "models.parameters",
    "Particles": "inference.particles",
    "Scan": "inference.results",
    "Spectra": "data.spectra",
    "fit": "inference.fit",
    "loglik": "inference.loglik",
    "plot_check": "report.abc_plots",
    "plot_choice": "report.abc_plots",
    "plot_estimates": "report.abc_plots",
    "plot_importance": "report.abc_plots",
    "plot_scan": "report.plot",
    "plot_scenarios": "report.scenarios",
    "read_spectra": "io.read",
    "run_abc": "workflows.abc",
    "sample_particles": "inference.particles",
    "scan": "inference.scan",
    "simulate": "simulation.spectra",
    "write_scan": "report.surface",
    "write_spectra": "io.table",
}

if TYPE_CHECKING:
    from jaxsfs import abc as abc
    from jaxsfs._runtime.errors import InputError as InputError
    from jaxsfs.data.spectra import Spectra as Spectra
    from jaxsfs.inference.fit import fit as fit
    from jaxsfs.inference.loglik import loglik as loglik
    from jaxsfs.inference.particles import Particles as Particles
    from jaxsfs.inference.particles import sample_particles as sample_particles
    from jaxsfs.inference.results import Fit as Fit
    from jaxsfs.inference.results import Loglik as Loglik
    from jaxsfs.inference.results import Scan as Scan
    from jaxsfs.inference.scan import scan as scan
    from jaxsfs.io.read import read_spectra as read_spectra
    from jaxsfs.io.table import write_spectra as write_spectra
    from jaxsfs.models.parameters import Model as Model
    from jaxsfs.report.abc_plots import plot_check as plot_check
    from jaxsfs.report.abc_plots import plot_choice as plot_choice
    from jaxsfs.report.abc_plots import plot_estimates as plot_estimates
    from jaxsfs.report.abc_plots import plot_importance as plot_importance
    from jaxsfs.report.plot import plot_scan as plot_scan
    from jaxsfs.report.scenarios import plot_scenarios as plot_scenarios
    from jaxsfs.report.surface import write_scan as write_scan
    from jaxsfs.simulation.spectra import simulate as simulate
    from jaxsfs.workflows.abc import run_abc as run_abc
else:
    __all__ = [*_HOMES, "__version__", "abc"]

    def __getattr__(name: str) -> object:
        if name == "abc":
            return import_module("jaxsfs.abc")
        if name not in _HOMES:
            raise AttributeError(f"module 'jaxsfs' has no attribute {name!r}")
        return getattr(import_module(f"jaxsfs.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
