"""Values that strict JSON can hold."""

import math
from collections.abc import Mapping
from typing import Any


def strict(value: Any) -> Any:
    """Return plain Python values, with None for the numbers that JSON lacks."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(strict, value))
    if isinstance(value, Mapping):
        return {key: strict(item) for key, item in value.items()}
    return strict(value.tolist()) if hasattr(value, "tolist") else value
