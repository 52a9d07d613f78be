"""The one exception that means "the user can fix this"."""

from numbers import Integral


class InputError(ValueError):
    """A bad file, option or parameter. The command prints its message and exits with status 2."""


def require_count(name: str, value: int, least: int, most: int) -> int:
    """Return ``value`` as an int, or refuse it by name if it is not a whole number in range."""
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value}")
    return int(value)
