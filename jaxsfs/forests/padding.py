"""Networks are trained at a few round sizes, so that many tables share compiled code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.network import AXES, Inputs, Layers

_LEAST_STEP, _TARGET_STEP = 16, 4


class Padding:
    """Added statistics, axes and targets have no weights and get no gradient, so trimming them changes nothing.

    Attributes
    ----------
    inputs, families
        The padded ones.
    """

    def __init__(self, inputs: Inputs, families: NDArray[np.float32], scenarios: int, targets: int) -> None:
        count, own_axes = len(inputs.knee), inputs.whitening.shape[1]
        self._width, self._targets = _rounded(count, _LEAST_STEP), _rounded(targets, _TARGET_STEP)
        axes = min(AXES, 2 * self._width)
        halves = np.tile(np.arange(self._width) < count, 2)
        self.inputs = Inputs(
            _widened(inputs.knee, self._width, 1),
            _spread(inputs.centre, halves, 0),
            _spread(inputs.scale, halves, 1),
            _spread(_widened(inputs.whitening, axes, 0), halves, 0),
        )
        self.families = _widened(_widened(families, self._width, 0).T, _rounded(len(families), _LEAST_STEP), 0).T
        self._read = np.append(halves[: self._width], np.arange(axes) < own_axes)
        self._written = np.tile(np.arange(1 + 2 * self._targets) < 1 + 2 * targets, scenarios)

    def statistics(self, statistics: NDArray[np.float32]) -> NDArray[np.float32]:
        return _widened(statistics, self._width, 0)

    def scores(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        return _widened(scores, self._targets, np.nan)

    def pad(self, layers: Layers) -> Layers:
        (weights, biases), *middle, last = layers
        return [[_spread(weights, self._read, 0), biases], *middle, [_spread(x.T, self._written, 0).T for x in last]]

    def trim(self, layers: Layers) -> Layers:
        (weights, biases), *middle, last = layers
        return [[weights[self._read], biases], *middle, [x[..., self._written] for x in last]]


def _rounded(count: int, least_step: int) -> int:
    """Up to one of eight sizes in each doubling."""
    step = max(least_step, 1 << max(count.bit_length() - 4, 0))
    return -(-count // step) * step


def _widened(table: NDArray[Any], width: int, fill: float) -> NDArray[Any]:
    return np.pad(table, [*[(0, 0)] * (table.ndim - 1), (0, width - table.shape[-1])], constant_values=fill)


def _spread(table: NDArray[Any], rows: NDArray[np.bool_], fill: float) -> NDArray[Any]:
    spread = np.full((len(rows), *table.shape[1:]), fill, table.dtype)
    spread[rows] = table
    return spread
