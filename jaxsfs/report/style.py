"""What the figures share."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

MAIN, ACCENT, INK, MUTED = "#1f5f99", "#d1451b", "#222222", "#b8bec6"

_WIDEST = 11.5  # inches


def panels(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels of this size, in rows that fit a page."""
    columns = max(1, min(count, int(_WIDEST / width)))
    rows = -(-count // columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def scale_for(grid: NDArray) -> str:
    """A log scale suits a positive grid that crowds its low end."""
    return "log" if grid[0] > 0 and np.median(grid) < (grid[0] + grid[-1]) / 4 else "linear"


def literal(text: str) -> str:
    """Keep Matplotlib from reading a user's dollar signs as a formula."""
    return text.replace("$", r"\$")
