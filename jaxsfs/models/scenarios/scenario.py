"""One history: populations, their sizes and the events among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.models.scenarios.events import Event, Migrate, Population, Sample, Term, parse_event, words_of
from jaxsfs.models.scenarios.expressions import Condition, Expression
from jaxsfs.models.scenarios.names import pair_samples

MAX_POPULATIONS = 200
MAX_EVENTS = 250
MAX_MIGRATING = 24


class Scenario:
    """A history whose times, sizes and rates may name parameters.

    Parameters
    ----------
    sizes
        Each population's size today, in individuals: a mapping from names, a sequence, or a line such as ``"N1 N2"``.
    events
        Objects such as ``Sample`` and ``Merge``, or their lines, in a sequence or one text. They happen in order of
        time, and in this order when times are equal.
    weight
        The prior probability, up to a factor shared by all scenarios.
    conditions
        Those that bind this scenario alone.
    origins
        Where the sizes and then each event stand in a file, for messages.
    scale
        The factor by which sizes and times were stretched, if their source has them in scaled units.

    Attributes
    ----------
    events
        With populations as numbers from 1.
    """

    def __init__(
        self,
        sizes: str | Sequence[Term] | Mapping[str, Term],
        events: str | Sequence[Event | str],
        *,
        weight: float = 1.0,
        name: str = "",
        conditions: Sequence[Condition | str] = (),
        origins: Sequence[str] = (),
        scale: float = 1,
    ) -> None:
        lines = event_lines(events) if isinstance(events, str) else events
        self.weight, self.name, self.scale = weight, name, scale
        self.origins = tuple(origins) or ("sizes", *(f"event {i}" for i in range(1, len(lines) + 1)))
        with located(self.origins[0]):
            self._set_populations(words_of(sizes) if isinstance(sizes, str) else sizes)
            self.conditions = tuple(
                Condition.parse(c, self.origins[0]) if isinstance(c, str) else c for c in conditions
            )
            if not 0 <= weight < math.inf:
                raise InputError(f"a scenario's weight must be 0 or more, not {weight}")
            if len(lines) > MAX_EVENTS:
                raise InputError(f"{len(lines):,} events are past the limit of {MAX_EVENTS}")
        self.events = tuple(map(self._numbered, lines, self.origins[1:]))
        if not self.samples:
            raise InputError(f"{self.origins[0]}: the scenario has no sample event")
        if len(self.migrating) > MAX_MIGRATING:
            raise InputError(f"{self.origins[0]}: migration is past the limit of {MAX_MIGRATING} populations")

    def __repr__(self) -> str:
        return f"Scenario({self.lines[0]!r}, {self.lines[1:]!r}, weight={self.weight:g})"

    @property
    def lines(self) -> list[str]:
        """The scenario as DIYABC writes it."""
        return [" ".join(map(str, self.sizes)), *map(str, self.events)]

    @property
    def samples(self) -> list[Sample]:
        return [event for event in self.events if isinstance(event, Sample)]

    @property
    def migrating(self) -> list[int]:
        """The populations that send or receive migrants."""
        routes = (event.populations.values() for event in self.events if isinstance(event, Migrate))
        return sorted({int(population) for route in routes for population in route})

    @property
    def terms(self) -> list[tuple[str, Expression, str]]:
        """Each expression in written order, between its role (size, time, rate or growth) and its origin."""
        today = [("size", size, self.origins[0]) for size in self.sizes]
        placed = zip(self.events, self.origins[1:], strict=True)
        return today + [(role, term, origin) for event, origin in placed for role, term in event.terms.items()]

    @property
    def parameters(self) -> dict[str, str]:
        """Names by first appearance, each with its role there. In a product the role is "factor"."""
        roles: dict[str, str] = {}
        for role, term, _ in self.terms:
            for name in term.names:
                roles.setdefault(name, role if term.is_sum else "factor")
        return roles

    @property
    def sampled(self) -> list[str]:
        """The name of each sample event's population."""
        return [self.names[int(event.population) - 1] for event in self.samples]

    def for_samples(self, labels: Sequence[str]) -> "Scenario":
        """Put the sample events in the data's order: by name where both have one, and otherwise as written."""
        if len(self.samples) != len(labels):
            raise InputError(
                f"{self.origins[0]}: the scenario has {len(self.samples)} sample events, but the data have"
                f" {len(labels)} samples ({', '.join(labels)})"
            )
        if (paired := pair_samples(self.sampled, labels)) is None:
            raise InputError(
                f"{self.origins[0]}: the scenario samples {', '.join(self.sampled)}, but the data's samples are"
                f" {', '.join(labels)}; name them alike, or number the populations to take the samples in order"
            )
        if paired == sorted(paired):
            return self
        places = [i for i, event in enumerate(self.events) if isinstance(event, Sample)]
        moved = {place: places[own] for place, own in zip(places, paired, strict=True)}
        order = [moved.get(i, i) for i in range(len(self.events))]
        return Scenario(
            dict(zip(self.names, self.sizes, strict=True)),
            [self.events[i] for i in order],
            weight=self.weight,
            name=self.name,
            conditions=self.conditions,
            origins=[self.origins[0], *(self.origins[i + 1] for i in order)],
            scale=self.scale,
        )

    def _set_populations(self, sizes: Sequence[Term] | Mapping[str, Term]) -> None:
        if not 1 <= len(sizes) <= MAX_POPULATIONS:
            raise InputError(f"a scenario needs the sizes of 1 to {MAX_POPULATIONS} populations, not {len(sizes):,}")
        named = dict(sizes) if isinstance(sizes, Mapping) else {str(i): size for i, size in enumerate(sizes, 1)}
        self.names, self.sizes = tuple(map(str, named)), tuple(map(Expression, named.values()))
        for number, name in enumerate(self.names, 1):
            if name.isdecimal() and name != str(number):
                raise InputError(f"population {number} is named {name}, which reads as another's number")

    def _numbered(self, line: Event | str, origin: str) -> Event:
        with located(origin):
            event = line if isinstance(line, Event) else parse_event(line)
            numbers: dict[str, Any] = {field: self._number(name) for field, name in event.populations.items()}
            if len(set(numbers.values())) < len(numbers):
                raise InputError(f"'{event}' names a population twice")
        return replace(event, **numbers)

    def _number(self, population: Population) -> int:
        name = str(population)
        if name in self.names:
            return self.names.index(name) + 1
        if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(self.names):
            return int(name)
        raise InputError(f"unknown population {name[:40]!r}: sizes are given for {', '.join(self.names)}")


def event_lines(text: str) -> list[str]:
    """The lines of a text that hold an event, without their comments."""
    return [event for line in text.splitlines() if (event := line.partition("#")[0].strip())]
