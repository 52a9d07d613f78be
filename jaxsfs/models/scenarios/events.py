"""What can happen to populations, going back in time.

A time, size or rate is a number or an expression. A population is its name, or its number from 1.
"""

import re
from dataclasses import dataclass, fields
from typing import ClassVar

from jaxsfs._runtime.errors import InputError
from jaxsfs.models.scenarios.expressions import Expression

type Term = str | float | Expression
type Population = str | int


@dataclass(frozen=True)
class Event:
    """Its fields follow the order of DIYABC's line, whose second word is ``keyword``."""

    keyword: ClassVar[str]
    time: Term

    def __post_init__(self) -> None:
        for name in ("time", "size", "rate", "growth"):
            if hasattr(self, name):
                object.__setattr__(self, name, Expression(getattr(self, name)))

    def __str__(self) -> str:
        time, *rest = (str(getattr(self, item.name)) for item in fields(self))
        return " ".join([time, self.keyword, *rest])

    @property
    def terms(self) -> dict[str, Expression]:
        """The expressions, by field."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Expression)}

    @property
    def populations(self) -> dict[str, Population]:
        """The populations, by field."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, Expression)}


@dataclass(frozen=True)
class Sample(Event):
    """The data's next sample is taken from ``population``."""

    keyword = "sample"
    population: Population


@dataclass(frozen=True)
class Merge(Event):
    """All lineages of ``population`` move ``into`` another, which keeps its own size."""

    keyword = "merge"
    into: Population
    population: Population


@dataclass(frozen=True)
class Split(Event):
    """Admixture: each lineage of ``population`` moves to ``first`` with probability ``rate``, else to ``second``."""

    keyword = "split"
    population: Population
    first: Population
    second: Population
    rate: Term


@dataclass(frozen=True)
class Resize(Event):
    """``population`` has ``size`` individuals from this time backwards."""

    keyword = "varNe"
    population: Population
    size: Term


@dataclass(frozen=True)
class Pulse(Event):
    """``population`` receives a share ``rate`` of its genes from ``source``, to which so many lineages move."""

    keyword = "pulse"
    population: Population
    source: Population
    rate: Term


@dataclass(frozen=True)
class Migrate(Event):
    """From this time backwards, ``population`` receives a share ``rate`` of its genes from ``source`` each generation.

    That lasts until another ``Migrate`` for the pair, or until either population's own ``Merge`` or ``Split``.
    """

    keyword = "migrate"
    population: Population
    source: Population
    rate: Term


@dataclass(frozen=True)
class Grow(Event):
    """Each generation further back, ``population`` is smaller by exp(-``growth``), until a ``Resize`` or ``Grow``."""

    keyword = "growth"
    population: Population
    growth: Term


_EVENTS = (Sample, Merge, Split, Resize, Pulse, Migrate, Grow)
_KINDS: dict[str, type[Event]] = {kind.keyword.lower(): kind for kind in _EVENTS}
_KINDS |= {"refsample": Sample, "migration": Migrate, "grow": Grow}


def words_of(line: str) -> list[str]:
    """Split a line at blanks, but not at those around an operator or just inside parentheses."""
    return re.sub(r" ?([-+*/]) |(?<=\() | (?=\))", r"\1", " ".join(line.split())).split()


def parse_event(line: str) -> Event:
    """Read a line such as ``t1 merge 1 2``."""
    time, keyword, *rest = [*words_of(line), "", ""]
    if (kind := _KINDS.get(keyword.lower())) is None:
        keywords = ", ".join(kind.keyword for kind in _EVENTS)
        raise InputError(f"{line.strip()[:60]!r} is not an event: a time, then one of {keywords}")
    names = [item.name for item in fields(kind)][1:]
    rest = [word for word in rest if word]
    if kind is Sample and len(rest) == 3 and all(map(str.isdecimal, rest[1:])):
        del rest[1:]  # old headers add the numbers of females and males
    if len(rest) != len(names):
        raise InputError(f"{line.strip()[:60]!r} should read: time {kind.keyword} {' '.join(names)}")
    return kind(time, *rest)
