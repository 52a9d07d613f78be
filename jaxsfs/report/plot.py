"""A picture of a log-likelihood surface."""

from itertools import combinations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from jaxsfs.inference.results import DROP, Scan
from jaxsfs.models import PARAMETERS
from jaxsfs.report.style import ACCENT, MAIN, scale_for

_LABELS = ("θ", "growth g", "tree balance β")
_REGION_DROP = 2.995732  # as DROP, with two degrees of freedom
_SHADES = (-1000, -300, -100, -30, -10, -3, -1, 0)
_DEPTH_SHOWN = 15


def plot_scan(scan: Scan) -> Figure:
    """Draw the profile of each parameter that varies, and contours for each pair of them.

    Every panel shows the log-likelihood less its maximum, maximised over the parameters left out.

    Parameters
    ----------
    scan
        The result of ``scan``.

    Returns
    -------
    Figure
        Not known to pyplot: show it as a notebook cell's value, or call its ``savefig``.
    """
    grids, orders = zip(*(np.unique(getattr(scan, name), return_index=True) for name in PARAMETERS), strict=True)
    heights = scan.loglik[np.ix_(*orders)] - scan.best_loglik
    heights = np.where(np.isnan(heights), -np.inf, heights)
    errors = scan.se[np.ix_(*orders)]
    best = [getattr(scan.best, name) for name in PARAMETERS]
    varying = [axis for axis, grid in enumerate(grids) if len(grid) > 1] or [0]
    pairs = list(combinations(varying, 2))

    panels = len(varying) + len(pairs)
    rows, columns = (1, panels) if panels <= 3 else (2, 3)
    figure = Figure(figsize=(max(4.0 * columns, 6.4), 3.4 * rows + 1), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel, axis in zip(axes, varying, strict=False):
        _draw_profile(panel, grids[axis], np.moveaxis(heights, axis, 0), np.moveaxis(errors, axis, 0))
        panel.set_xlabel(_LABELS[axis])
    axes[0].set_ylabel("profile log-likelihood − maximum")
    for panel, (x, y) in zip(axes[len(varying) :], pairs, strict=True):
        shading = draw_contours(panel, grids[x], grids[y], heights.max(axis=3 - x - y).T)
        panel.plot(best[x], best[y], "+", color=ACCENT, markersize=10, markeredgewidth=2, clip_on=False)
        panel.set(xlabel=_LABELS[x], ylabel=_LABELS[y], xscale=scale_for(grids[x]), yscale=scale_for(grids[y]))
    if pairs:
        figure.colorbar(shading, ax=axes[-1], label="log-likelihood − maximum")

    place = ", ".join(f"{label.split()[-1]} = {value:.4g}" for label, value in zip(_LABELS, best, strict=True))
    error = f" ± {scan.best_se:.2g}" if scan.best_se else ""
    figure.suptitle(f"Best point: {place}; log-likelihood {scan.best_loglik:.2f}{error}", fontsize="medium")
    _add_legend(figure, sampled=bool(errors.any()))
    return figure


def _draw_profile(panel: Axes, grid: NDArray, heights: NDArray, errors: NDArray) -> None:
    """The arrays' first axis runs along ``grid``."""
    heights, errors = heights.reshape(len(grid), -1), errors.reshape(len(grid), -1)
    ridge = np.arange(len(grid)), heights.argmax(axis=1)
    profile, margin = np.ma.masked_invalid(heights[ridge]), 2 * np.ma.masked_invalid(errors[ridge])
    # Far tails would flatten the peak, yet a coarse grid must still show the best point's neighbours.
    drops = np.sort(-profile.compressed())
    depth = max(min(drops[-1], _DEPTH_SHOWN), drops[:3][-1], 1.5 * DROP)
    visible = np.flatnonzero(heights[ridge] >= -depth)
    shown = slice(max(visible[0] - 1, 0), visible[-1] + 2)
    grid, profile, margin = grid[shown], profile[shown], margin[shown]
    panel.plot(grid, profile, ".-", color=MAIN)
    panel.fill_between(grid, profile - margin, profile + margin, color=MAIN, alpha=0.25, linewidth=0)
    panel.axhline(-DROP, color=ACCENT, linestyle="--", linewidth=1)
    panel.set(xscale=scale_for(grid), ylim=(-1.05 * depth, 0.1 * depth))


def draw_contours(panel: Axes, x: NDArray, y: NDArray, heights: NDArray) -> QuadContourSet:
    heights = np.clip(heights, 100 * _SHADES[0], 0)
    colours = colormaps["Blues"](np.linspace(0, 0.8, len(_SHADES)))
    shading = panel.contourf(x, y, heights, levels=_SHADES, colors=colours, extend="min")
    if heights.min() < -_REGION_DROP:
        panel.contour(x, y, heights, levels=[-_REGION_DROP], colors=ACCENT, linestyles="--", linewidths=1.2)
    return shading


def _add_legend(figure: Figure, *, sampled: bool) -> None:
    keys = [Line2D([], [], color=ACCENT, linestyle="--", label="95% confidence limit")]
    if sampled:
        keys.append(Line2D([], [], color=MAIN, alpha=0.25, linewidth=8, label="± 2 Monte Carlo errors"))
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
