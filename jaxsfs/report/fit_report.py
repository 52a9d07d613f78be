"""One page on a fit."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING

from jaxsfs._runtime.files import PathLike, require_writable, write_text
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.checks.goodness import Goodness, check_fit
from jaxsfs.inference.fitting.fitted import Fit
from jaxsfs.inference.units import Units, bootstrap_in_units, in_units
from jaxsfs.models.families import Rates
from jaxsfs.report import fit_plots, fit_tables
from jaxsfs.report.numbers import counted
from jaxsfs.report.page import Page

if TYPE_CHECKING:
    from jaxsfs.inference.checks.bootstrap import Bootstrap
    from jaxsfs.inference.checks.comparison import RatioTest

_LEAST_LOCI, _OUTLIERS_SHOWN = 20, 20
_METHODS = {
    "full": "Estimates maximise the full likelihood of each locus's spectrum (Sainudiin and Véber 2018), which gives a"
    " locus one genealogy and infinite sites. Intervals are profile-likelihood ones, widened by the Monte Carlo error.",
    "composite": "Estimates maximise the composite likelihood, which gives every site its own genealogy. Intervals are"
    " profile ones, widened by how much blocks of loci disagree.",
}


def write_report(
    fit: Fit,
    path: PathLike,
    *,
    units: Units | None = None,
    check: Goodness | None = None,
    tests: Mapping[str, "RatioTest"] | None = None,
    bootstrap: "Bootstrap | None" = None,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Write one self-contained HTML page: the data, estimates, profiles, N(t), goodness of fit and outliers.

    ``check`` saves computing it again. ``tests``, by label, and a ``bootstrap`` are shown if given.
    """
    require_writable(path, overwrite=overwrite)
    page, data, check = Page("jaxsfs: fitted history"), fit.origin.data, check or check_fit(fit, seed=seed)
    others = [warning for warning in fit.warnings if not (fit.check and warning == fit.check.verdict)]
    rejections = [own.verdict for own in (check, fit.check) if own and own.p_value < 0.05]
    for warning in [*rejections[:1], *others]:
        page.warning(warning)
    page.heading("Data")
    for line in [*fit_tables.data_lines(data), *fit.notes]:
        page.paragraph(line)
    _estimates(page, fit, units)
    if fit.compared:
        _table(page, fit_tables.rival_rows(fit.compared), "The histories that were compared.")
    if tests:
        _table(page, fit_tables.ratio_rows(tests), "Likelihood-ratio tests.")
    if bootstrap:
        _table(page, fit_tables.bootstrap_rows(bootstrap), "Percentile intervals, ± their Monte Carlo errors.")
    if bootstrap and units is not None and not units.withheld(data):
        _table(page, fit_tables.bootstrap_rows(bootstrap_in_units(fit, bootstrap, units)), "The same in real units.")

    page.heading("Goodness of fit")
    page.paragraph(check.verdict)
    page.figure(fit_plots.plot_spectrum(check), "The spectrum summed over loci.")
    rows = [(name, f"{z:+.1f}", f"{p:.2g}") for name, (z, p) in check.aspects.items()]
    page.table(["aspect", "excess in SD", "p"], rows, "The data against the fitted model.")
    if isinstance(data, Spectra) and len(data) >= _LEAST_LOCI and fit.likelihood == "full":
        _outliers(page, fit, data, seed)
    page.heading("Method")
    page.paragraph(f"jaxsfs {version('jaxsfs')}. {_METHODS[fit.likelihood]}")
    write_text(path, page.html(), overwrite=overwrite)


def _estimates(page: Page, fit: Fit, units: Units | None) -> None:
    page.heading("Estimates")
    page.paragraph(f"History: {fit.history}.")
    caption = "Sizes are relative to N₀, and times in ploidy × N₀ generations. ± is the Monte Carlo error."
    _table(page, fit_tables.estimate_rows(fit, thinned=fit.origin.data.thinned), caption)
    page.paragraph(fit_tables.loglik_line(fit.loglik, fit.se, fit.likelihood))
    data = fit.origin.data
    if units is not None and (cause := units.withheld(data)):
        page.paragraph(cause)
        units = None
    if units is not None:
        caption = f"At {units.mutation_rate:g} mutations per base and generation, and ploidy {units.ploidy_of(data)}."
        _table(page, fit_tables.measure_rows(in_units(fit, units)), caption)
    if not isinstance(fit.model.form.family, Rates):
        page.figure(fit_plots.plot_history(fit, units), "Population size. The band holds only within this model.")
    if fit.estimates:
        page.figure(fit_plots.plot_profiles(fit), "Profile likelihoods. The dashed line marks the 95% limits.")
    if len(fit.estimates) > 1:
        page.figure(fit_plots.plot_surface(fit), "The likelihood over two parameters, with the rest along their ridge.")


def _outliers(page: Page, fit: Fit, spectra: Spectra, seed: int) -> None:
    from jaxsfs.inference.checks.outliers import outliers

    scan = outliers(spectra, fit.model, seed=seed)
    found = scan.found()
    page.heading("Outliers")
    page.paragraph(f"At a false discovery rate of 5%: {counted(len(found), 'outlier')}.")
    page.figure(fit_plots.plot_outliers(scan), f"Against {scan.simulated:,} loci simulated from the fitted model.")
    rows = [
        (scan.names[i], f"{spectra.counts[i].sum()}", f"{scan.p[i]:.2g} ± {scan.p_se[i]:.1g}", f"{scan.q[i]:.2g}")
        for i in found[:_OUTLIERS_SHOWN]
    ]
    if rows:
        page.table(["locus", "sites", "p", "q"], rows, "The most extreme outliers.")


def _table(page: Page, rows: fit_tables.Rows, caption: str) -> None:
    page.table(rows[0], rows[1:], caption)
