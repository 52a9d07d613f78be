"""Drawings of scenarios."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxsfs.models.scenarios.events import Event, Grow, Merge, Migrate, Pulse, Resize, Sample, Split
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.model import ScenarioModel
from jaxsfs.models.scenarios.scenario import Scenario
from jaxsfs.report.style import ACCENT, INK, MAIN, literal, panels


def plot_scenarios(model: ScenarioModel, labels: tuple[str, ...] = ()) -> Figure:
    """Each scenario with the present at the bottom and its events in a typical order, not to scale.

    Wedges are growth, dotted arrows pulses, and dashed arrows in a band migration. ``labels`` name the samples.
    """
    widest = max(len(scenario.sizes) for scenario in model.scenarios)
    longest = max(len(scenario.events) - len(scenario.samples) for scenario in model.scenarios)
    figure, axes = panels(
        len(model.scenarios),
        max(3.6, (0.7 if model.capacity.is_plain else 1.1) * widest + 1),
        max(2.8, 0.4 * longest + 1.2),
    )
    for number, (scenario, panel) in enumerate(zip(model.scenarios, axes, strict=True), 1):
        values = {name: column[0] for name, column in model.values(number - 1, model.typical[[number - 1]]).items()}
        _Drawing(panel, scenario, values).draw(labels)
        panel.set_title(literal(f"Scenario {number}" + (f": {scenario.name}" if scenario.name else "")), fontsize=10)
    return figure


class _Drawing:
    """Heights count the distinct times, and a population's place is its number."""

    def __init__(self, panel: Axes, scenario: Scenario, values: Mapping[str, Any]) -> None:
        self.panel, self.scenario, self.values = panel, scenario, values
        self.sizes, self.since = dict(enumerate(map(str, scenario.sizes), 1)), dict[int, float]()
        self.growing: dict[int, tuple[Expression, float]] = {}
        self.routes: dict[tuple[int, int], tuple[str, float]] = {}
        self.flows: list[tuple[float, float, int, int, str]] = []

    def draw(self, labels: tuple[str, ...]) -> None:
        events = self.scenario.events
        order = np.argsort(
            [max(float(event.terms["time"].evaluate(self.values)), 0) for event in events], kind="stable"
        )
        levels = list(dict.fromkeys(str(events[i].time) for i in order))
        samples = [i for i, event in enumerate(events) if isinstance(event, Sample)]
        for index in order:
            event = events[index]
            height, own = levels.index(str(event.time)), int(event.populations["population"])
            if isinstance(event, Sample):
                sample = samples.index(index)
                below = 7 + 10 * sum(str(events[i]) == str(event) for i in samples[:sample])
                self.panel.plot(own, height, "o", color=INK, zorder=3)
                self._label(labels[sample] if labels else f"sample {sample + 1}", (own, height), (0, -below), va="top")
                self.since.setdefault(own, height)
            else:
                self._meet(event, own, height)
        for population in list(self.since):
            self._end(population, len(levels) - 0.2)
        self._draw_flows()
        self.panel.set(xlim=(0.5, len(self.sizes) + 0.8), ylim=(-0.7, len(levels) - 0.1), xticks=[])
        self.panel.set_yticks(range(len(levels)), list(map(literal, levels)), fontsize=8)
        self.panel.spines["bottom"].set_visible(False)

    def _meet(self, event: Event, own: int, height: int) -> None:
        if isinstance(event, Migrate):
            self._close_route(route := (own, int(event.source)), height)
            if event.terms["rate"].evaluate(self.values):
                self.routes[route] = str(event.rate), height
                self.since |= {population: self.since.get(population, height) for population in route}
        elif isinstance(event, Pulse):
            self._arrow(own, int(event.source), height, str(event.rate), ":")
        elif isinstance(event, Resize | Grow):
            if own in self.since:
                self.panel.plot(own, height, "_", color=INK, markersize=12 * (self.since[own] < height), zorder=3)
                self._close(own, height)
                self.since[own] = height
            earlier = self.growing.pop(own, None)
            if isinstance(event, Resize):
                self.sizes[own] = str(event.size)
                self.growing |= {own: earlier} if earlier and earlier[1] == height else {}
            else:
                self.sizes[own] = "" if earlier else self.sizes[own]  # what growth has led to
                self.growing |= (
                    {own: (event.terms["growth"], height)} if event.terms["growth"].evaluate(self.values) else {}
                )
        elif isinstance(event, Merge):
            self._end(own, height)
            self._arrow(own, int(event.into), height)
        elif isinstance(event, Split):
            self._end(own, height)
            self._arrow(own, int(event.first), height, str(event.rate))
            self._arrow(own, int(event.second), height)

    def _end(self, population: int, height: float) -> None:
        self._close(population, height)
        for route in [route for route in self.routes if population in route]:
            self._close_route(route, height)

    def _close(self, population: int, height: float) -> None:
        if (start := self.since.pop(population, height)) >= height:
            return
        text = self.sizes[population]
        if population in self.growing:
            rate = self.growing[population][0]
            widths = np.array([0.11, 0.01])[:: 1 if rate.evaluate(self.values) > 0 else -1]
            self.panel.fill_betweenx([start, height], population - widths, population + widths, color=MAIN, zorder=2)
            text = f"{text}\ngrowth {rate if len(rate.text) < 10 else ''}".strip()
        else:
            self.panel.plot([population] * 2, [start, height], color=MAIN, linewidth=4, solid_capstyle="butt")
        self._label(
            text, (population + 0.08 * (population in self.growing), start + 0.3), (4, 0), ha="left", va="center"
        )

    def _close_route(self, route: tuple[int, int], height: float) -> None:
        text, start = self.routes.pop(route, ("", height))
        self.flows += [(start, height, *route, text)] * (start < height)

    def _draw_flows(self) -> None:
        """A band for as long as migration lasts, with its arrows staggered near the top."""
        placed: list[tuple[float, int, int]] = []
        for start, end, source, target, text in self.flows:
            left, right = sorted((source, target))
            self.panel.fill_between([left, right], start, end, color=ACCENT, alpha=0.07, linewidth=0)
            crossing = sum(top == end and first < right and left < last for top, first, last in placed)
            placed.append((end, left, right))
            level = end - 0.25 - (0.22 * crossing) % max(end - start - 0.3, 0.3)
            self.panel.annotate("", (target, level), (source, level), arrowprops=_style(ACCENT, "--"))
            self._label(text, ((left + right) / 2 + 0.15, level), (0, 2), color=ACCENT)

    def _arrow(self, source: int, target: int, height: float, text: str = "", line: str = "-") -> None:
        level = height + 0.15 * (bool(text) and line == "-")  # so that an admixture's two arrows stay apart
        self.panel.annotate("", (target, level), (source, height), arrowprops=_style(ACCENT if text else INK, line))
        self._label(text, (target + 0.35 * np.sign(source - target), level), (0, 2), color=ACCENT)
        self.since.setdefault(target, height)

    def _label(self, text: str, place: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
        style.setdefault("ha", "center")
        self.panel.annotate(literal(text), place, offset, textcoords="offset points", fontsize=8, **style)


def _style(colour: str, line: str) -> dict[str, Any]:
    return {"arrowstyle": "-|>", "color": colour, "linestyle": line, "shrinkA": 0, "shrinkB": 2}
