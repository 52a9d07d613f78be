"""Numbers as people type them in a form, rewritten as commands and project files read them."""

import math
import re

from jaxsfs._runtime.errors import InputError

# The sorts of number. A count is of individuals or generations: often thousands, but not always whole.
REAL, COUNT, WHOLE = "real", "count", "whole"

_PLAIN = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,. '’_])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?", re.ASCII)
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}([,.])\d{3}", re.ASCII)
_PRIOR = re.compile(r"([A-Za-z-]+) ?([\[(])(.*)([\])])")


def plain_number(typed: str, sort: str = REAL) -> str:
    """Read ``0,05``, ``20,000`` or ``1 000 000``, and refuse what could mean two numbers."""
    text = _tidy(typed)
    plain = _plain(text, sort)
    if plain is None or not math.isfinite(float(plain)):
        raise InputError(f"{text[:40]!r} is not a number such as 1500, 0.05 or 1e-8" if text else "a number is needed")
    if sort == WHOLE and not float(plain).is_integer():
        raise InputError(f"{text[:40]!r} is not a whole number")
    return plain


def plain_numbers(typed: str, sort: str = REAL, *, several: bool = False) -> list[str]:
    """A list. Unless it must have ``several`` numbers, ``1,500`` could be one or two, and is refused."""
    text = _tidy(typed)
    if len(parts := re.split(r";|, ", text)) == 1:
        parts = re.split(r"[, ]+", text)
        could_be_one = not several and (_GROUPED.fullmatch(text) or (sort != WHOLE and _PLAIN.fullmatch(text)))
        if len(parts) > 1 and (could_be_one or any(re.match(r"0\d", part) for part in parts)):
            raise InputError(
                f"{text[:40]!r} can be read in two ways; write each number like 1500 or 0.5, with a comma and a blank"
                " between two"
            )
    return [plain_number(part, sort) for part in parts]


def plain_axis(typed: str) -> str:
    """``from:to:points``, or a list."""
    if ":" not in typed:
        return ",".join(plain_numbers(typed))
    *ends, points = typed.split(":")
    if len(ends) != 2:
        raise InputError(f"{typed[:40]!r} is not from:to:points, such as 2:60:20")
    return ":".join([*map(plain_number, ends), plain_number(points, WHOLE)])


def plain_prior(typed: str) -> str:
    """A law with its numbers, or one number."""
    if not (written := _PRIOR.fullmatch(_tidy(typed))):
        return plain_number(typed)
    law, opening, inside, closing = written.groups()
    numbers = plain_numbers(inside, several=True)
    if law.lower().endswith("uniform") and len(numbers) != 2:  # only DIYABC's UN and LU have two idle numbers
        raise InputError(f"{law} takes two numbers, with a comma and a blank between them")
    return f"{law}{opening}{', '.join(numbers)}{closing}"


def typable(value: float, digits: int) -> str:
    """A number for a field, written so that every sort reads it back."""
    text = f"{value:.{digits}g}"
    return f"{text}0" if _TWO_WAYS.fullmatch(text) else text


def _tidy(typed: str) -> str:
    return " ".join(typed.replace("−", "-").split())


def _plain(text: str, sort: str) -> str | None:
    if mark := _TWO_WAYS.fullmatch(text):
        # The page itself writes a comma in large counts, and a point in fractions. The other mark could be either.
        if mark[1] == ("," if sort == REAL else "."):
            thousands, decimal = text.replace(mark[1], ""), typable(float(text.replace(",", ".")), 6)
            raise InputError(f"{text!r} could be {thousands} or {decimal}; write one of those")
        return text.replace(",", "")
    if grouped := _GROUPED.fullmatch(text):
        return grouped[1].replace(grouped[2], "") + (grouped[3] or "").replace(",", ".")
    return text.replace(",", ".") if _PLAIN.fullmatch(text) else None
