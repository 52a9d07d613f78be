"""Words on the command line to values."""

import argparse
import math
import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from jaxsfs._runtime.errors import InputError

_NEGATIVE = re.compile(r"-(\.?\d|inf)", re.IGNORECASE)
_BARE_OPTION = re.compile(r"--[\w-]+")


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are one line, like those about any other bad input."""

    def __init__(self, **options: Any) -> None:
        # An abbreviation in a user's script would break when a later option shares its prefix.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        sys.stdout.flush()  # meet a closed pipe while it can still be handled
        super().exit(status, message)


def attach_negative_values(argv: Sequence[str]) -> list[str]:
    """Turn ``--beta -1,0`` into ``--beta=-1,0``: argparse takes most negative values for options."""
    words: list[str] = []
    for word in argv:
        if words and _NEGATIVE.match(word) and _BARE_OPTION.fullmatch(words[-1]):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


class Axis(NamedTuple):
    """An axis not yet built: ``size`` evenly spaced values between two ``stops``, or the stops as listed."""

    stops: tuple[float, ...]
    size: int

    def values(self) -> list[float]:
        """Build the axis."""
        if self.size == len(self.stops):
            return list(self.stops)
        low, high = self.stops
        return [*(low + (high - low) * step / (self.size - 1) for step in range(self.size - 1)), high]


def number(text: str) -> float:
    """Parse a finite number."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"{text!r} is not a finite number")
    return value


def number_or_infinity(text: str) -> float:
    return math.inf if text.strip().lower() in ("inf", "infinity") else number(text)


def whole_number(text: str) -> int:
    """Parse a whole number, which may be written as 1e5."""
    value = number(text)
    if not value.is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(value)


def axis(text: str) -> Axis:
    """Parse ``lo:hi:count``, ``a,b,c`` or one number."""
    if ":" not in text:
        stops = tuple(map(number, text.split(",")))
        return Axis(stops, len(stops))
    parts = text.split(":")
    if len(parts) != 3:
        raise argparse.ArgumentTypeError(f"{text!r} is neither lo:hi:count nor a,b,c")
    low, high, size = number(parts[0]), number(parts[1]), whole_number(parts[2])
    if low == high and size == 1:
        return Axis((low,), 1)
    if low >= high or size < 2:
        raise argparse.ArgumentTypeError(f"{text!r} needs lo below hi and a count of at least 2")
    return Axis((low, high), size)


def bound(text: str) -> tuple[str, tuple[float, float]]:
    """Parse ``name=lo:hi``."""
    name, _, ends = text.partition("=")
    if ends.count(":") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not name=lo:hi, such as growth=0:50")
    low, high = map(number, ends.split(":"))
    return name.strip(), (low, high)


def assignments(text: str) -> list[tuple[str, float]]:
    """Parse ``a=1,b=2``."""
    pairs = [item.partition("=") for item in names(text)]
    if not all(sign for _, sign, _ in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not name=value, such as N1=5000,t1=200")
    return [(name.strip(), number(value)) for name, _, value in pairs]


def open_numbers(text: str) -> list[float | None]:
    """Parse ``1,free,3``."""
    return [None if word.lower() in ("free", "?", "") else number(word) for word in names(text)]


def classes(text: str) -> list[int]:
    """Parse ``1,-1`` or ``1:3``."""
    numbers: list[int] = []
    for word in names(text):
        ends = list(map(whole_number, re.split(r":|(?<=\d)-", word)))
        if len(ends) > 2 or not 0 <= ends[-1] - ends[0] < 10_000:
            raise argparse.ArgumentTypeError(f"{word!r} is neither a class nor a range such as 1:3")
        numbers += range(ends[0], ends[-1] + 1)
    return numbers


def names(text: str) -> list[str]:
    """Parse ``a,b,c``."""
    return [name.strip() for name in text.split(",")]
