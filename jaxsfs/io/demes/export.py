"""One scenario, at given values, as a Demes model."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.scenarios.events import Grow, Merge, Migrate, Pulse, Resize, Sample
from jaxsfs.models.scenarios.scenario import Scenario

MARK = "# generator: jaxsfs\n"


@dataclass(eq=False)
class _Deme:
    """One spell in which a population can hold lineages."""

    population: int
    end: float
    start: float = math.inf
    ancestors: dict["_Deme", float] = field(default_factory=dict)


def demes_text(scenario: Scenario, values: Mapping[str, float], labels: Sequence[str] = ()) -> str:
    """YAML. Populations that have only numbers take the ``labels`` of their samples."""
    import demes

    history, scale = _History(), scenario.scale  # scaled units are given back as they came
    timed = [(_value(event.terms["time"], values, whole=True) / scale, event) for event in scenario.events]
    changes = {i: [(0.0, _value(size, values, whole=True) / scale, 0.0)] for i, size in enumerate(scenario.sizes, 1)}
    for time, event in sorted(timed, key=lambda pair: pair[0]):
        amount = _value(list(event.terms.values())[-1], values, whole=isinstance(event, Resize))
        amount = amount / scale if isinstance(event, Resize) else amount
        amount = amount * scale if isinstance(event, Grow | Migrate) else amount
        if isinstance(event, Resize | Grow):
            own = changes[int(event.population)]
            kept = own[-1][2] if own[-1][0] == time else 0.0
            own.append((time, amount, kept) if isinstance(event, Resize) else (time, _size(own[-1], time), amount))
        else:
            history.meet(time, event, amount)
    names = _names(scenario, [deme for deme in history.demes if deme.end < deme.start], labels)
    builder = demes.Builder(
        description=f"{scenario.name or 'A scenario'}, written by jaxsfs. Sizes count individuals of both sexes.",
        metadata={
            "parameters": dict(values),
            "samples": [{"deme": names.get(d), "time": t} for d, t in history.samples if d in names],
        },
    )
    for deme in sorted(names, key=lambda deme: -deme.start):
        origin: Any = _shares(deme.ancestors, names, "ancestors") | {"start_time": deme.start} if deme.ancestors else {}
        builder.add_deme(names[deme], epochs=_epochs(changes[deme.population], deme), **origin)
    for dest, source, rate, end, start in history.migrations:
        if end < (start := min(start, dest.start, source.start)):
            builder.add_migration(source=names[source], dest=names[dest], rate=rate, start_time=start, end_time=end)
    for time, dest, sources in reversed(history.pulses):
        if dest in names and (others := {deme: share for deme, share in sources.items() if deme is not dest and share}):
            builder.add_pulse(dest=names[dest], time=time, **_shares(others, names, "sources"))
    try:
        with warnings.catch_warnings(action="ignore"):  # that simultaneous pulses go in order, as is meant
            return MARK + demes.dumps(builder.resolve())
    except ValueError as error:
        raise InputError(f"Demes cannot hold the scenario at these values: {error}") from error


class _History:
    """Demes lets no deme descend from one that starts at the same time, so moves of one time are composed."""

    def __init__(self) -> None:
        self.demes, self.open = list[_Deme](), dict[Any, _Deme]()
        self.samples, self.pulses = list[tuple[_Deme, float]](), list[tuple[float, _Deme, dict[_Deme, float]]]()
        self.migrations: list[list[Any]] = []

    def meet(self, time: float, event: Any, rate: float) -> None:
        own = self.open.get(event.population)
        if isinstance(event, Sample):
            self.samples.append((self._enter(event.population, time), time))
        elif isinstance(event, Migrate):
            for route in self.migrations:
                if route[:2] == [own, self.open.get(event.source)]:
                    route[4] = min(route[4], time)
            if rate:
                self.migrations.append(
                    [self._enter(event.population, time), self._enter(event.source, time), rate, time, math.inf]
                )
        elif own is not None and isinstance(event, Pulse):
            source = self._enter(event.source, time)
            self._redirect(own, {own: 1 - rate, source: rate}, time, [])
            if own.end < time or (own, time) in self.samples:
                self.pulses.append((time, own, {source: rate}))
        elif own is not None:
            shares = {event.into: 1.0} if isinstance(event, Merge) else {event.first: rate, event.second: 1 - rate}
            ancestors = {self._enter(population, time): share for population, share in shares.items()}
            self._redirect(own, ancestors, time, [sources for when, _, sources in self.pulses if when == time])
            own.start, own.ancestors = time, ancestors
            del self.open[event.population]

    def _enter(self, population: Any, time: float) -> _Deme:
        if population not in self.open:
            self.open[population] = _Deme(population, time)
            self.demes.append(self.open[population])
        return self.open[population]

    def _redirect(self, deme: _Deme, onward: dict[_Deme, float], time: float, others: list[dict[_Deme, float]]) -> None:
        """What has reached ``deme`` at this very time goes ``onward``."""
        for shares in [*others, *(child.ancestors for child in self.demes if child.start == time)]:
            if arrived := shares.pop(deme, 0):
                shares |= {target: shares.get(target, 0) + arrived * share for target, share in onward.items()}


def _value(term: Any, values: Mapping[str, float], *, whole: bool) -> float:
    value = float(term.evaluate(values))
    return float(math.floor(value + 0.5)) if whole else value


def _size(change: tuple[float, float, float], time: float) -> float:
    since, size, growth = change
    return size * math.exp(max(min(growth * (since - time), 99), -99)) if growth else size


def _epochs(changes: list[tuple[float, float, float]], deme: _Deme) -> list[dict[str, float]]:
    """Oldest first. Endless growth stops at one individual, as the first epoch of a root must be constant."""
    since, size, growth = changes[-1]
    if growth > 0 and deme.start == math.inf:
        changes = [*changes, (since + max(math.log(size), 0) / growth, min(size, 1), 0.0)]
    epochs = []
    for index, change in enumerate(changes):
        start = min(changes[index + 1][0] if index + 1 < len(changes) else math.inf, deme.start)
        if (end := max(change[0], deme.end)) < start:
            epochs.append({"end_time": end, "end_size": _size(change, end), "start_size": _size(change, start)})
    return epochs[::-1]


def _names(scenario: Scenario, demes: list[_Deme], labels: Sequence[str]) -> dict[_Deme, str]:
    sampled = dict(reversed(list(zip((event.population for event in scenario.samples), labels, strict=False))))
    names: dict[_Deme, str] = {}
    for deme in demes:
        name = scenario.names[deme.population - 1]
        name = re.sub(r"\W", "_", sampled.get(deme.population, name) if name.isdecimal() else name)
        name = name if name.isidentifier() else f"pop{name}"
        while name in names.values():
            name += "_"
        names[deme] = name
    return names


def _shares(shares: Mapping[_Deme, float], names: Mapping[_Deme, str], key: str) -> dict[str, Any]:
    kept = {names[deme]: min(share, 1) for deme, share in shares.items() if share > 0}
    return {key: list(kept), "proportions": list(kept.values())}
