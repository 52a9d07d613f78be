"""Numbers as text."""

import math


def with_error(value: float, error: float) -> str:
    """Write a Monte Carlo estimate and its standard error, to the error's second digit."""
    if error == 0:
        return f"{value:.8g}"
    decimals = min(max(0, 1 - math.floor(math.log10(error))), 8) if math.isfinite(error) else 2
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def counted(count: float, one: str, many: str | None = None) -> str:
    """Write a count with its noun."""
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"
