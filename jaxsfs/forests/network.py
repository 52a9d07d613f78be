"""A small residual network that turns statistics into axes: scenarios' logits, and each target's centre and spread."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from jaxsfs.forests.linear import principal_axes
from jaxsfs.forests.misfit import Misfit
from jaxsfs.models.arrays import Array

_KNEE = 0.3  # of a statistic's median size
_MOST_COMPRESSED = 20
AXES, _FLOOR = 192, 0.05
_ROWS_FITTED, _ROWS_AT_ONCE = 20_000, 4096

Layers = list[list[Array]]  # weights and biases: in, the residual blocks' pairs, out


class Outputs(NamedTuple):
    """``logits`` end in (scenarios,), and the others in (scenarios, targets). Targets are normal scores."""

    logits: Array
    centre: Array
    log_spread: Array


Opinions = dict[int | None, Outputs]  # those of each member of an ensemble, and under None their mean


@dataclass(frozen=True)
class Inputs:
    """What a network sees of the statistics: each one compressed, and whitened axes of both these and the originals.

    Statistics span orders of magnitude, and both their sums and their ratios matter. Compression is linear near 0 and
    logarithmic beyond the ``knee``.
    """

    knee: Array
    centre: Array
    scale: Array
    whitening: Array

    @classmethod
    def fit(cls, statistics: NDArray[np.float32]) -> "Inputs":
        sizes = np.abs(rows := statistics[:_ROWS_FITTED])
        knee = np.maximum(_KNEE * np.maximum(np.median(sizes, 0), 0.01 * sizes.mean(0)), np.float32(1e-30))
        axes = principal_axes(np.hstack([np.arcsinh(rows / knee), rows / knee]), min(AXES, len(rows) // 10 + 1), _FLOOR)
        return cls(knee, axes.centre, axes.scale, axes.matrix)

    def compress(self, statistics: NDArray[np.floating]) -> NDArray[np.float32]:
        return np.arcsinh(statistics / self.knee).astype(np.float32, copy=False)

    def restore(self, compressed: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.sinh(compressed.clip(-_MOST_COMPRESSED, _MOST_COMPRESSED)) * self.knee

    def expand(self, compressed: Array, xp: Any) -> Array:
        grown = xp.exp(xp.clip(compressed, -_MOST_COMPRESSED, _MOST_COMPRESSED))
        both = (xp.concatenate([compressed, (grown - 1 / grown) / 2], -1) - self.centre) / self.scale
        inputs = xp.concatenate([both[:, : len(self.knee)], both @ self.whitening], -1)
        return inputs / xp.sqrt(xp.sqrt(1 + (inputs / 2) ** 2))  # far values grow only as their root


def forward(layers: Layers, inputs: Array, scenarios: int, xp: Any) -> Outputs:
    """With ``xp`` as NumPy or ``jax.numpy``."""

    def dense(index: int, inputs: Array) -> Array:
        return inputs @ layers[index][0] + layers[index][1]

    def gate(x: Array) -> Array:
        return x * (0.5 + 0.5 * xp.tanh(0.5 * x))

    hidden = dense(0, inputs)
    for block in range(1, len(layers) - 1, 2):
        normalised = hidden / xp.sqrt(1 + (hidden**2).mean(-1, keepdims=True))
        hidden = hidden + dense(block + 1, gate(dense(block, normalised)))
    out = dense(-1, hidden).reshape(len(hidden), scenarios, -1)
    return Outputs(out[..., 0], out[..., 1::2], xp.clip(out[..., 2::2] - 0.5, -7, 2))


@dataclass(frozen=True)
class Ensemble:
    """Networks that each left out one fold of the records.

    A ``robust`` one was trained on disturbed records, for data unlike any record. Its members' disagreement is then
    doubt about the answer, and goes into the spreads and the probabilities. Only methods stored in format 1 or 2 have
    ``fallbacks``, which are blended in as the data's ``misfit`` grows.
    """

    inputs: Inputs
    members: list[Layers]
    scenarios: int
    robust: bool = False
    fallbacks: list[Layers] | None = None
    misfit: Misfit | None = None

    def outputs(self, point: NDArray[np.floating]) -> Opinions:
        """For one data set."""
        inputs = self.inputs.expand(self.inputs.compress(point[None]), np)

        def ask(networks: list[Layers]) -> list[NDArray[np.float64]]:
            each = (forward(layers, inputs, self.scenarios, np) for layers in networks)
            return [np.concatenate(values, dtype=float) for values in zip(*each, strict=True)]

        own = ask(self.members)
        if self.fallbacks and self.misfit and (doubt := self.misfit.severity(point)):
            robust = ask(self.fallbacks)
            own = [(1 - doubt) * ours + doubt * theirs.mean(0) for ours, theirs in zip(own, robust, strict=True)]
        opinions: Opinions = {part: Outputs(*values) for part, values in enumerate(zip(*own, strict=True))}
        mean = Outputs(*(values.mean(0) for values in own))
        if self.robust:
            logits, variance = np.log(softmax(own[0], 1).mean(0) + 1e-30), np.exp(2 * mean.log_spread) + own[1].var(0)
            mean = mean._replace(logits=logits, log_spread=np.log(variance) / 2)
        return opinions | {None: mean}

    def member_outputs(self, layers: Layers, statistics: NDArray[np.floating]) -> Outputs:
        """For rows of statistics."""
        blocks = np.array_split(statistics, -(-len(statistics) // _ROWS_AT_ONCE))
        each = [
            forward(layers, self.inputs.expand(self.inputs.compress(rows), np), self.scenarios, np) for rows in blocks
        ]
        return Outputs(*map(np.concatenate, zip(*each, strict=True)))
