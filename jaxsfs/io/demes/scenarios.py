"""Scenarios from Demes files, with parameters in place of some of their numbers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxsfs._runtime.errors import InputError, located
from jaxsfs._runtime.files import PathLike
from jaxsfs.io.demes.read import read_document, require_supported, resolve
from jaxsfs.io.text import some
from jaxsfs.models.scenarios.events import Event, Grow, Merge, Migrate, Pulse, Resize, Sample, Split
from jaxsfs.models.scenarios.expressions import Expression
from jaxsfs.models.scenarios.scenario import Scenario

_NUDGE = 1e-13
_STRETCH = 1_000_000  # takes scaled units to individuals and generations, whose rounding then does no harm
_FEW_INDIVIDUALS, _FEW_GENERATIONS = 10, 100


def scenario_from_demes(
    path: PathLike,
    fields: Mapping[str, str | float] | None = None,
    *,
    samples: Sequence[str] | None = None,
    weight: float = 1.0,
    name: str = "",
    conditions: Sequence[str] = (),
) -> Scenario:
    """The file's model. Draws keep the order of times that makes it a valid one.

    Parameters
    ----------
    fields
        Expressions by the place of the number that each replaces, in the file's units: ``"A.start_time"``,
        ``"A.epochs.0.end_size"``, ``"migrations.0.rate"``. What Demes infers from that number follows it.
    samples
        The sampled demes, each at its end or as ``"A@500"`` at a time. By default all that last to the present.
    """
    path = Path(path)
    document = read_document(path)
    resolve(document, path)
    terms: dict[float, str] = {}
    with located(str(path)):
        # The library resolves numbers only. So each expression's number is made unique, and recognised afterwards.
        marks = {text: i for i, text in enumerate(dict.fromkeys(map(str, (fields or {}).values())), 1)}
        for place, text in (fields or {}).items():
            table, key = _find(document, place)
            table[key] = table[key] * (1 - _NUDGE * marks[str(text)]) or _NUDGE * marks[str(text)]
            terms[table[key]] = Expression(text).text
    graph = resolve(document, path, "; give the same expression to all fields that must stay equal" * bool(fields))
    with located(str(path)):
        reader = _Reader(graph, terms, samples)
        events = list(reader.events())
        if idle := [text for number, text in terms.items() if number not in reader.used]:
            raise InputError(
                f"{idle[0]} would have no effect: the last of several proportions is what the others leave, and demes"
                " that no lineage can reach are left out"
            )
    return Scenario(
        reader.sizes,
        events,
        weight=weight,
        name=name,
        conditions=[*dict.fromkeys(reader.conditions()), *conditions],
        origins=[str(path)] * (len(events) + 1),
        scale=reader.scale,
    )


def _find(document: Any, place: str) -> tuple[Any, Any]:
    """The table or list that holds a number, and its key."""
    first, *rest = place.split(".")
    demes = {deme["name"]: deme for deme in document["demes"]}
    table, keys = (demes[first], rest) if first in demes else (document, [first, *rest])
    if (
        first in demes
        and rest[:1] in (["start_size"], ["end_size"], ["end_time"])
        and len(table.get("epochs", ())) == 1
    ):
        table = table["epochs"][0]
    for depth, word in enumerate(keys, 1):
        known = {
            str(key): key
            for key in (table if isinstance(table, dict) else range(len(table)) if isinstance(table, list) else ())
        }
        if word not in known:
            there = [*known, *demes] if table is document else list(known)
            raise InputError(
                f"there is no field {place}: in place of {word} the file has {some(there, 12) or 'nothing'}"
            )
        if depth == len(keys) and isinstance(number := table[known[word]], int | float) and math.isfinite(number):
            return table, known[word]
        table = table[known[word]]
    raise InputError(f"the field {place} is not a finite number")


class _Reader:
    """``used`` are the numbers that went into the sizes and events."""

    def __init__(self, graph: Any, terms: Mapping[float, str], samples: Sequence[str] | None) -> None:
        self.graph, self.terms, self.used = graph, terms, set[float]()
        latest = min(deme.end_time for deme in graph.demes)
        everyone = [deme.name for deme in graph.demes if math.isclose(deme.end_time, latest, abs_tol=1e-9)]
        self.samples = [[part.strip() for part in text.partition("@")[::2]] for text in samples or everyone]
        if unknown := [name for name, _ in self.samples if name not in graph]:
            raise InputError(
                f"no deme is named {unknown[0]}; there are {some([deme.name for deme in graph.demes], 20)}"
            )
        reached, size = {name for name, _ in self.samples}, 0
        while size < len(reached):
            size = len(reached)
            self.migrations = [m for m in graph.migrations if m.dest in reached and m.rate]
            self.pulses = [pulse for pulse in graph.pulses if pulse.dest in reached]
            reached |= {name for own in reached for name in graph[own].ancestors}
            reached |= {m.source for m in self.migrations} | {name for pulse in self.pulses for name in pulse.sources}
        self.demes = [deme for deme in graph.demes if deme.name in reached]
        self.scale = _STRETCH if self._is_scaled() else 1
        self.sizes = {deme.name: self._size(deme.epochs[-1].end_size) for deme in self.demes}

    def events(self) -> Iterator[Event]:
        """In the order that Demes gives to those of one time."""
        for name, time in self.samples:
            yield Sample(self._generations(time) if time else self._time(self.graph[name].end_time), name)
        for deme in self.demes:
            require_supported(deme)
            for epoch in reversed(deme.epochs):
                if epoch is not deme.epochs[-1]:
                    yield Resize(self._time(epoch.end_time), deme.name, self._size(epoch.end_size))
                if epoch.start_size != epoch.end_size:
                    ratio = f"({self._term(epoch.end_size)})/({self._term(epoch.start_size)})"
                    growth = Expression(
                        f"log({ratio})/(({self._time(epoch.start_time)})-({self._time(epoch.end_time)}))"
                    )
                    yield Grow(self._time(epoch.end_time), deme.name, _tidy(growth))
        for m in self.migrations:
            if m.start_time < min(self.graph[m.dest].start_time, self.graph[m.source].start_time):
                yield Migrate(self._time(m.start_time), m.dest, m.source, 0)
        for m in self.migrations:
            yield Migrate(self._time(m.end_time), m.dest, m.source, self._stretched(self._term(m.rate), "/"))
        for pulse in reversed(self.pulses):
            for source, share in zip(pulse.sources, self._in_turn(pulse.proportions), strict=True):
                yield Pulse(self._time(pulse.time), pulse.dest, source, share)
        for deme in reversed(self.demes):
            shares, time = list(self._in_turn(deme.proportions[:-1])), deme.ancestors and self._time(deme.start_time)
            yield from (Pulse(time, deme.name, *pair) for pair in zip(deme.ancestors, shares[:-1], strict=False))
            if shares:
                yield Split(time, deme.name, *deme.ancestors[-2:], shares[-1])  # type: ignore[call-arg]
            elif deme.ancestors:
                yield Merge(time, deme.ancestors[0], deme.name)

    def conditions(self) -> Iterator[str]:
        orders = [(epoch.end_time, "<", epoch.start_time) for deme in self.demes for epoch in deme.epochs]
        meetings = [(name, deme.start_time, deme.start_time) for deme in self.demes for name in deme.ancestors]
        meetings += [(name, pulse.time, pulse.time) for pulse in self.pulses for name in pulse.sources]
        for name, first, last in meetings:
            orders += [(self.graph[name].end_time, "<=", first), (last, "<", self.graph[name].start_time)]
        for pulse in self.pulses:
            orders += [
                (self.graph[pulse.dest].end_time, "<", pulse.time),
                (pulse.time, "<=", self.graph[pulse.dest].start_time),
            ]
        for m in self.migrations:
            orders.append((m.end_time, "<", m.start_time))
            for deme in (self.graph[m.source], self.graph[m.dest]):
                orders += [(deme.end_time, "<=", m.end_time), (m.start_time, "<=", deme.start_time)]
            older = (
                o for o in self.migrations if (o.source, o.dest) == (m.source, m.dest) and o.end_time >= m.start_time
            )
            orders += [(m.start_time, "<=", other.end_time) for other in older]
        for first, comparison, last in orders:
            if last < math.inf and first != last and self.terms.keys() & {first, last}:
                yield f"{self._term(first)}{comparison}{self._term(last)}"

    def _is_scaled(self) -> bool:
        """Whether sizes are relative to a reference size, and times with them, as in models from ms or dadi."""
        epochs = [epoch for deme in self.demes for epoch in deme.epochs]
        sizes = {size for epoch in epochs for size in (epoch.start_size, epoch.end_size)} - self.terms.keys()
        times = np.array([0, *(time for epoch in epochs for time in (epoch.start_time, epoch.end_time))])
        times = times[np.isfinite(times)]
        return (
            min(sizes, default=math.inf) < _FEW_INDIVIDUALS
            and times.max() / self.graph.generation_time < _FEW_GENERATIONS
            and (epochs[0].start_size < _FEW_INDIVIDUALS or not np.allclose(times, times.round(), 0, 1e-6))
        )

    def _stretched(self, text: str, operator: str = "*") -> str:
        return text if self.scale == 1 else _tidy(Expression(f"({text}){operator}{self.scale}"))

    def _size(self, number: float) -> str:
        return self._stretched(self._term(number))

    def _term(self, number: float) -> str:
        self.used.add(number)
        return self.terms.get(number, f"{number:.12g}")

    def _time(self, number: float) -> str:
        return self._generations(self._term(number))

    def _generations(self, text: str) -> str:
        return self._stretched(
            text
            if self.graph.generation_time == 1
            else _tidy(Expression(f"({text})/{self.graph.generation_time:.12g}"))
        )

    def _in_turn(self, proportions: Sequence[float]) -> Iterator[str]:
        """Each one's share of what those before it leave."""
        terms = list(map(self._term, proportions))
        for i, term in enumerate(terms):
            yield _tidy(Expression(f"({term})/(1-({')-('.join(terms[:i])}))")) if i else term


def _tidy(expression: Expression) -> str:
    """A number if it has no names, and without parentheses around single terms."""
    if not expression.names:
        return f"{expression.evaluate({}):.12g}"
    bare = partial(re.sub, r"(?<!\w)\(([\w.]+)\)", r"\1")
    return bare(bare(expression.text.replace("-(0)", "")))
