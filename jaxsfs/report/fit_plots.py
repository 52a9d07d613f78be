"""Figures of a fit. None is known to pyplot: show one as a notebook cell's value, or call its ``savefig``."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from jaxsfs._runtime.errors import InputError
from jaxsfs.inference.checks.goodness import Goodness
from jaxsfs.inference.fitting.fitted import Fit
from jaxsfs.inference.results import DROP
from jaxsfs.inference.units import Units
from jaxsfs.models.standard import typical_clocks
from jaxsfs.report.plot import draw_contours
from jaxsfs.report.style import ACCENT, INK, MAIN, MUTED, literal, panels, scale_for

if TYPE_CHECKING:
    from jaxsfs.inference.checks.outliers import Outliers

_MOST_PROFILES = 12
_SLICE_POINTS, _TIMES = 13, 161
_MOST_DOTS, _MOST_LABELS = 20_000, 5


def plot_profiles(fit: Fit) -> Figure:
    """The profile log-likelihood of each estimated parameter, up to twelve."""
    names = list(fit.estimates)[:_MOST_PROFILES]
    figure, axes = panels(len(names), 3.6, 2.8)
    for panel, name in zip(axes, names, strict=True):
        values, heights = fit.profile(name)
        panel.plot(values, heights, ".-", color=MAIN)
        panel.axhline(-DROP, color=ACCENT, linestyle="--", linewidth=1)
        panel.set(xlabel=literal(name), xscale=scale_for(values), ylim=(-1.7 * DROP, 0.2))
    axes[0].set_ylabel("profile log-likelihood − maximum")
    return figure


def plot_surface(fit: Fit, x: str | None = None, y: str | None = None) -> Figure:
    """The log-likelihood over two estimated parameters, by default the first two. The rest follow their ridge."""
    x = x or next(name for name in fit.estimates if name != y or len(fit.estimates) == 1)
    names = [x, y or next((name for name in fit.estimates if name != x), "")]
    if len(set(names) & set(fit.estimates)) < 2:
        raise InputError(f"a surface needs two of the estimated parameters: {', '.join(fit.estimates)}")
    objective, grids = fit.objective, []
    for name in names:
        kind = fit.model.form.parameters[name].kind
        low, high = kind.forward(fit.profile(name)[0][[0, -1]])
        grids.append(kind.backward(np.linspace(low, high, _SLICE_POINTS)))
    points = [[objective.on_ridge({names[0]: a, names[1]: b}) for a in grids[0]] for b in grids[1]]
    known = [[(np.abs(np.clip(point, *objective.limits.T) - point) < 1e-6).all() for point in row] for row in points]
    heights = np.array([list(map(objective.height, row)) for row in points]) - objective.height(objective.peak)
    figure, (panel,) = panels(1, 6, 4)
    shading = draw_contours(panel, grids[0], grids[1], np.ma.masked_where(~np.array(known), heights))
    panel.plot(*(fit.estimates[name] for name in names), "+", color=ACCENT, markersize=10, clip_on=False)
    panel.set(
        xlabel=literal(names[0]), ylabel=literal(names[1]), xscale=scale_for(grids[0]), yscale=scale_for(grids[1])
    )
    figure.colorbar(shading, label="log-likelihood − maximum")
    return figure


def plot_history(fit: Fit, units: Units | None = None) -> Figure:
    """N(t) with its pointwise 95% band, over the times at which the sample's lineages merge."""
    model, data = fit.model, fit.origin.data
    heights = model.form.family.heights(model.values, typical_clocks(int(np.max(data.n))))[:, 2:]
    ends = np.median(heights[:, -1]) / 3, 2 * np.quantile(heights[:, 0], 0.97)
    times = np.geomspace(*ends, _TIMES) * model.theta / 2
    curves, labels = np.array(fit.size_band(times)), ("mutations per lineage before the present", "θ(t)")
    if data.thinned:  # θ is not known, so neither axis can be in its units
        times, curves = 2 * times / model.theta, curves / model.theta
        labels = "ploidy × N₀ generations before the present", "size over N₀"
    elif units is not None:
        rate, years = units.locus_rate(data), units.generation_time
        times, curves = times / rate * (years or 1), curves / (2 * rate * units.ploidy_of(data))
        labels = f"{'years' if years else 'generations'} before the present", "effective size, individuals"
    figure, (panel,) = panels(1, 7, 3.6)
    panel.fill_between(times, curves[1], curves[2], color=MAIN, alpha=0.2, linewidth=0, label="95% band")
    panel.plot(times, curves[0], color=MAIN, label="estimate")
    panel.set(xscale="log", yscale="log", xlabel=labels[0], ylabel=labels[1], xlim=times[[0, -1]])
    panel.set_ylim(max(curves[1].min(), curves[0].min() / 100) / 1.2, min(curves[2].max(), curves[0].max() * 100) * 1.2)
    panel.legend(frameon=False)
    return figure


def plot_spectrum(check: Goodness) -> Figure:
    """The observed spectrum against the model's, and their difference in standard deviations."""
    shown = np.flatnonzero((check.expected > 1e-9) | (check.observed > 0))
    observed, expected, spread = (values[shown] for values in (check.observed, check.expected, check.spread))
    figure, (counts, residuals) = panels(2, 5.2, 3.4)
    band = np.maximum(expected - 2 * spread, 0), expected + 2 * spread
    counts.fill_between(shown + 1, *band, color=MAIN, alpha=0.2, linewidth=0, label="expected ± 2 SD")
    counts.plot(shown + 1, expected, color=MAIN)
    counts.plot(shown + 1, observed, ".", color=INK, label="observed")
    counts.set_yscale("symlog", linthresh=1)
    counts.set(xlabel="copies of the allele", ylabel="sites")
    counts.legend(frameon=False)
    residuals.axhspan(-2, 2, color=MAIN, alpha=0.12, linewidth=0)
    residuals.plot(shown + 1, (observed - expected) / np.maximum(spread, 1e-3), ".", color=INK)
    residuals.set(xlabel="copies of the allele", ylabel="(observed − expected) / SD")
    return figure


def plot_outliers(scan: "Outliers", fdr: float = 0.05) -> Figure:
    """Each locus's p-value in input order, and all of them against what chance gives."""
    heights, found = -np.log10(scan.p), scan.found(fdr)
    order = np.argsort(-heights)
    ranks = np.unique(np.geomspace(1, len(order), _MOST_DOTS).astype(int)) - 1
    figure, (along, against) = panels(2, 5.2, 3.4)
    along.plot(order[ranks] + 1, heights[order[ranks]], ".", color=MUTED, markersize=3)
    along.plot(found + 1, heights[found], ".", color=ACCENT, label=f"false discovery rate {fdr:g}")
    for locus in found[:_MOST_LABELS]:
        along.annotate(literal(scan.names[locus][:24]), (locus + 1, heights[locus]), fontsize="x-small")
    along.set(xlabel="locus", ylabel="−log₁₀ p")
    along.legend(frameon=False, loc="lower right")
    chance = -np.log10((ranks + 1) / (len(order) + 1))
    against.plot(chance, chance, color=MUTED)
    against.plot(chance, heights[order[ranks]], ".", color=MAIN, markersize=3)
    against.set(xlabel="−log₁₀ p by chance", ylabel="−log₁₀ p observed")
    return figure
