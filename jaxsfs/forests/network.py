"""A small residual network that turns statistics into axes: scenarios' logits, and each target's centre and spread."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.forests.linear import Axes
from jaxsfs.models.arrays import Array

_ROWS_AT_ONCE = 4096

Layers = list[list[Array]]  # weights and biases: in, the residual blocks' pairs, out


class Outputs(NamedTuple):
    """``logits`` end in (scenarios,), and the others in (scenarios, targets). Targets are normal scores."""

    logits: Array
    centre: Array
    log_spread: Array


def compressed(statistics: NDArray[np.floating], knee: NDArray[np.float32]) -> NDArray[np.floating]:
    """Linear near 0 and logarithmic beyond the knee: statistics span orders of magnitude, and ratios of them matter."""
    return np.arcsinh(statistics / knee)


def forward(layers: Layers, whitening: Array, standardised: Array, scenarios: int, xp: Any) -> Outputs:
    """With ``xp`` as NumPy or ``jax.numpy``."""

    def dense(index: int, inputs: Array) -> Array:
        return inputs @ layers[index][0] + layers[index][1]

    def gate(x: Array) -> Array:
        return x * (0.5 + 0.5 * xp.tanh(0.5 * x))

    inputs = xp.concatenate([standardised, standardised @ whitening], -1)
    hidden = dense(0, inputs / (1 + (inputs / 2) ** 2) ** 0.25)  # far values grow only as their root
    for block in range(1, len(layers) - 1, 2):
        hidden = hidden + dense(
            block + 1, gate(dense(block, hidden / xp.sqrt(1 + (hidden**2).mean(-1, keepdims=True))))
        )
    out = dense(-1, hidden).reshape(len(hidden), scenarios, -1)
    return Outputs(out[..., 0], out[..., 1::2], xp.clip(out[..., 2::2] - 0.5, -7, 2))


@dataclass(frozen=True)
class Committee:
    """Networks that each left out one fold of the records. They see each statistic ``compressed`` at its ``knee``."""

    knee: NDArray[np.float32]
    axes: Axes
    members: list[Layers]
    scenarios: int

    def outputs(self, statistics: NDArray[np.floating], part: int | None = None) -> Outputs:
        """One member's outputs for rows of statistics, or the mean of all."""
        members = self.members if part is None else [self.members[part]]
        return Outputs(
            *map(
                np.concatenate,
                zip(
                    *(
                        self._mean(members, statistics[start : start + _ROWS_AT_ONCE])
                        for start in range(0, len(statistics), _ROWS_AT_ONCE)
                    ),
                    strict=True,
                ),
            )
        )

    def _mean(self, members: list[Layers], statistics: NDArray[np.floating]) -> list[Array]:
        standardised = self.axes.standardise(compressed(statistics, self.knee))
        each = [forward(layers, self.axes.matrix, standardised, self.scenarios, np) for layers in members]
        return [np.mean(values, 0) for values in zip(*each, strict=True)]
