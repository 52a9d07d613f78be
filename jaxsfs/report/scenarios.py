"""Drawings of scenarios."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsfs.models.scenarios.events import Merge, Resize, Sample, Split
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.report.style import ACCENT, INK, MAIN, literal, panels

_TRIAL_DRAWS = 256


def plot_scenarios(model: ScenarioModel, labels: tuple[str, ...] = ()) -> Figure:
    """Each scenario with the present at the bottom and its events in a typical order, not to scale.

    ``labels`` name the samples.
    """
    widest = max(len(scenario.sizes) for scenario in model.scenarios)
    longest = max(len(scenario.events) - len(scenario.samples) for scenario in model.scenarios)
    figure, axes = panels(len(model.scenarios), max(3.6, 0.7 * widest + 1), max(2.8, 0.4 * longest + 1.2))
    draws = model.draw(0, _TRIAL_DRAWS * min(len(model.scenarios), 8), 0)
    for number, (scenario, panel) in enumerate(zip(model.scenarios, axes, strict=True), 1):
        rows = draws.parameters[draws.scenarios == number]
        values = {name: prior.quantile(np.array(0.5)) for name, prior in model.priors.items()}
        if len(rows):
            ranks = np.argsort(np.argsort(rows, 0), 0)[:, np.isfinite(rows[0])]
            values |= dict(zip(model.parameters, rows[np.abs(ranks - len(rows) / 2).sum(1).argmin()], strict=True))
        times = [float(event.terms["time"].evaluate(values)) for event in scenario.events]
        _draw(panel, model, number, np.maximum(times, 0).tolist(), labels)
        panel.set_title(literal(f"Scenario {number}" + (f": {scenario.name}" if scenario.name else "")), fontsize=10)
    return figure


def _draw(panel: Axes, model: ScenarioModel, number: int, times: list[float], labels: tuple[str, ...]) -> None:
    scenario = model.scenarios[number - 1]
    order = np.argsort(times, kind="stable")
    levels = list(dict.fromkeys(str(scenario.events[i].time) for i in order))
    sizes, since = dict(enumerate(map(str, scenario.sizes), 1)), dict[int, float]()
    samples = [i for i, event in enumerate(scenario.events) if isinstance(event, Sample)]

    def close(population: int, height: float) -> None:
        if (start := since.pop(population, height)) < height:
            panel.plot([population] * 2, [start, height], color=MAIN, linewidth=4, solid_capstyle="butt")
            panel.annotate(
                literal(sizes[population]),
                (population, start + 0.45),
                (4, 0),
                textcoords="offset points",
                fontsize=8,
                va="center",
            )

    def arrow(source: int, target: int, height: float, text: str = "") -> None:
        style = {"arrowstyle": "-|>", "color": ACCENT if text else INK, "shrinkA": 0, "shrinkB": 2}
        level = height + 0.15 * bool(text)  # so that an admixture's two arrows stay apart
        panel.annotate("", (target, level), (source, height), arrowprops=style)
        place = target + 0.35 * np.sign(source - target), level
        panel.annotate(literal(text), place, (0, 2), textcoords="offset points", ha="center", fontsize=8, color=ACCENT)
        since.setdefault(target, height)

    for index in order:
        event = scenario.events[index]
        height, own = levels.index(str(event.time)), int(event.populations["population"])
        if isinstance(event, Sample):
            sample = samples.index(index)
            name = labels[sample] if labels else f"sample {sample + 1}"
            below = 7 + 10 * sum(str(scenario.events[i]) == str(event) for i in samples[:sample])
            panel.plot(own, height, "o", color=INK, zorder=3)
            panel.annotate(
                literal(name), (own, height), (0, -below), textcoords="offset points", ha="center", va="top", fontsize=8
            )
            since.setdefault(own, height)
            continue
        held = own in since
        close(own, height)
        if isinstance(event, Resize):
            sizes[own] = str(event.size)
            if held:
                since[own] = height
                panel.plot(own, height, "_", color=INK, markersize=12, zorder=3)
        elif isinstance(event, Merge):
            arrow(own, int(event.into), height)
        elif isinstance(event, Split):
            arrow(own, int(event.first), height, str(event.rate))
            arrow(own, int(event.second), height)
    for population in list(since):
        close(population, len(levels) - 0.2)
    panel.set(xlim=(0.5, len(sizes) + 0.8), ylim=(-0.7, len(levels) - 0.1), xticks=[])
    panel.set_yticks(range(len(levels)), list(map(literal, levels)), fontsize=8)
    panel.spines["bottom"].set_visible(False)
