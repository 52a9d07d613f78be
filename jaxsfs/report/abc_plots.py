"""Figures of scenario choice, estimates and checks."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from jaxsfs.abc.analysis.results import Check, Choice, Estimate, Estimates
from jaxsfs.report.abc_tables import group_names
from jaxsfs.report.style import ACCENT, INK, MAIN, MUTED, literal, panels

_FEATURES_SHOWN = 15


def plot_check(check: Check) -> Figure:
    """The data, as a star, among simulated records on the leading PCA and LDA axes."""
    figure, axes = panels(len(check.projections), 5.4, 4)
    colours = colormaps["tab10" if max(check.scenario_tails, default=1) <= 10 else "tab20"]
    for panel, (name, view) in zip(axes, check.projections.items(), strict=True):
        flat = view.records.shape[1] == 1
        heights = np.random.default_rng(0).random(len(view.records)) if flat else view.records[:, 1]
        shades = colours((view.scenarios - 1) % colours.N)
        panel.scatter(view.records[:, 0], heights, s=6, c=shades, alpha=0.55, linewidths=0, rasterized=True)
        panel.scatter(view.observed[0], 0.5 if flat else view.observed[1], 240, INK, marker="*", edgecolors="white")
        panel.set(xlabel=f"{name} axis 1", ylabel="(spread out at random)" if flat else f"{name} axis 2")
    for scenario in check.scenario_tails:
        axes[0].scatter([], [], 20, color=colours((scenario - 1) % colours.N), label=f"scenario {scenario}")
    axes[0].scatter([], [], 120, INK, marker="*", label="data")
    figure.legend(loc="outside lower center", ncols=7, frameon=False, fontsize=8)
    return figure


def plot_choice(choice: Choice) -> Figure:
    """Probabilities and votes, and the error against the number of trees."""
    figure, axes = panels(1 + bool(choice.error_by_trees), 5.4, 3)
    places = np.arange(len(choice.groups))
    axes[0].bar(places - 0.2, choice.probabilities, 0.4, yerr=choice.probabilities_se, color=MAIN, label="probability")
    axes[0].bar(
        places + 0.2, np.array(choice.votes) / max(sum(choice.votes), 1), 0.4, color=MUTED, label="share of votes"
    )
    axes[0].set_xticks(places, group_names(choice))
    axes[0].set(xlabel="scenario", ylim=(0, 1.05))
    axes[0].legend(frameon=False, fontsize=8)
    for panel in axes[1:]:
        panel.plot(*np.transpose(choice.error_by_trees), "o-", color=MAIN, markersize=3)
        panel.set(xlabel="trees", ylabel="error of the out-of-bag vote", ylim=(0, None))
    return figure


def plot_estimates(estimates: Estimates) -> Figure:
    """Each target's prior and posterior, with the median and the 90% interval."""
    figure, axes = panels(len(estimates.targets), 2.85, 2.3)
    for panel, (name, estimate) in zip(axes, estimates.targets.items(), strict=True):
        edges, logarithmic = _edges(estimate)
        for values, colour, label in ((estimate.prior, MUTED, "prior"), (estimate.sample, MAIN, "posterior")):
            panel.stairs(
                np.histogram(values, edges)[0] / len(values), edges, fill=True, color=colour, alpha=0.75, label=label
            )
        panel.plot(
            [estimate.q05, estimate.q95],
            [0, 0],
            color=ACCENT,
            linewidth=3,
            clip_on=False,
            zorder=4,
            label="90% interval",
        )
        panel.plot(estimate.median, 0, "o", color=ACCENT, clip_on=False, zorder=4, label="median")
        panel.set(title=literal(name), yticks=[], xscale="log" if logarithmic else "linear")
        panel.spines["left"].set_visible(False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure


def plot_importance(importances: Mapping[str, Mapping[str, float]]) -> Figure:
    """The leading features for each title. The dashed line is the best noise column."""
    figure, axes = panels(len(importances), 2.85, 3.2)
    for panel, (title, importance) in zip(axes, importances.items(), strict=True):
        names = list(importance)[:_FEATURES_SHOWN]
        panel.barh(names[::-1], [importance[name] for name in names[::-1]], color=MAIN)
        panel.axvline(
            max(v for name, v in importance.items() if name.startswith("NOISE")), color=ACCENT, linestyle="--"
        )
        panel.set(title=literal(title), xticks=[])
        panel.tick_params(labelsize=7)
    return figure


def _edges(estimate: Estimate) -> tuple[np.ndarray, bool]:
    """Bins over both distributions, in logs if the prior is far to one side."""
    low, high = np.quantile(np.concatenate([estimate.prior, [estimate.q05, estimate.q95]]), [0, 1])
    if low > 0 and np.median(estimate.prior) - low < 0.12 * (high - low):
        return np.geomspace(low, high, 41), True
    if high - low < 80 and (estimate.prior == np.round(estimate.prior)).all():
        return np.arange(np.floor(low) - 0.5, high + 1), False
    return np.linspace(low, high, 41), False
