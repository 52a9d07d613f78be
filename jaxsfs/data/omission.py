"""Frequency classes that are left out, such as singletons. Negative numbers count back from n."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError

OMITTED = "omitted class"


def checked_classes(classes: Any, earlier: Iterable[int], most: int) -> tuple[int, ...]:
    """One class or several, joined to the ``earlier`` ones, in order."""
    numbers = set(earlier)
    for number in classes if isinstance(classes, Iterable) else [classes]:
        if not isinstance(number, Integral) or not 0 < abs(int(number)) < most:
            raise InputError(f"a class to omit is a whole number from 1 to {most - 1:,}, or its negative, not {number}")
        numbers.add(int(number))
    return tuple(sorted(numbers, key=lambda number: (number < 0, abs(number))))


def seen_classes(n: int, folded: bool, omitted: Iterable[int]) -> NDArray[np.bool_]:
    """At j - 1, for j from 1 to n - 1: whether a site with j derived alleles counts."""
    seen = np.ones(n + 1, bool)
    seen[[number % n for number in omitted if abs(number) < n]] = False
    return (seen & seen[::-1] if folded else seen)[1:n]
