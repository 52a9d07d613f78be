"""The one exception that means "the user can fix this"."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class InputError(ValueError):
    """A bad file, option or parameter. The command prints its message and exits with status 2."""


def require_count(name: str, value: int, least: int, most: int) -> int:
    """Return ``value`` as an int, or refuse it by name if it is not a whole number in range."""
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value}")
    return int(value)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put ``where``, such as a file and a line, before the message of an ``InputError``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from error
