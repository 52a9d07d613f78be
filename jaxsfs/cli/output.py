"""What a subcommand found, as text or as strict JSON."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from jaxsfs._runtime.strict import strict


@dataclass(frozen=True)
class Outcome:
    """A result in both of its forms.

    Attributes
    ----------
    fields
        The JSON object, less its warnings.
    lines
        The text, less its warnings.
    warnings
        Reasons to doubt the result, which end either form.
    """

    fields: Mapping[str, Any]
    lines: Sequence[str]
    warnings: Sequence[str] = ()

    def then(self, fields: Mapping[str, Any], lines: Sequence[str], warnings: Sequence[str] = ()) -> "Outcome":
        """Return this outcome followed by a further one, whose fields take precedence."""
        return Outcome({**self.fields, **fields}, [*self.lines, "", *lines], [*self.warnings, *warnings])


def print_outcome(outcome: Outcome, *, as_json: bool) -> None:
    """Print the outcome on standard output."""
    if as_json:
        fields = strict({**outcome.fields, "warnings": outcome.warnings})
        print(json.dumps(fields, allow_nan=False), flush=True)
    else:
        warnings = [f"Warning: {warning}" for warning in outcome.warnings]
        print_lines([*outcome.lines, *(["", *warnings] if warnings else [])], sys.stdout)


def print_lines(lines: Iterable[str], stream: TextIO) -> None:
    """Print lines that may quote users' files, escaping what a terminal would act on or cannot show."""
    text = "\n".join(map(printable, lines))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def printable(text: str) -> str:
    """Replace control characters by their escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def point(values: Mapping[str, float], digits: int = 6) -> str:
    """Write parameter values on one line."""
    return ", ".join(f"{name} = {value:.{digits}g}" for name, value in values.items())


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Align the cells of ``rows`` in columns."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
