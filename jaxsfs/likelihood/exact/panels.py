"""The solution of y′ = x - decay × y on a fixed grid of panels, as a linear map of x.

Each panel is one discontinuous Galerkin step on Gauss nodes. That has the order (2 × NODES - 1) and stiff
damping of Radau collocation, and its transpose is the same step backwards in time. So a likelihood is
accurate if the panels resolve the backward solution, which varies only as fast as the history does; the far
sharper forward solution need not be resolved. Leading axes index independent problems.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

NODES = 13  # odd, so that a panel never flips the sign of what enters it

_FEW_PANELS = 4


class Kernel(NamedTuple):
    """Within panel p, y = ``local[p]`` @ x + ``entry[p]`` × (y on entering).

    On leaving, y = ``exit[p]`` @ x + exp(``passed[p + 1]`` - ``passed[p]``) × (y on entering).
    """

    local: NDArray
    entry: NDArray
    exit: NDArray
    passed: NDArray

    def start(self) -> NDArray:
        """y for x = 0 and y(0) = 1, of shape (..., panels, NODES)."""
        return self.entry * np.exp(self.passed[..., :-1, None])

    def forward(self, x: NDArray) -> NDArray:
        """y for y(0) = 0."""
        entering = self._carry() @ (self.exit * x).sum(axis=-1, keepdims=True)
        return (self.local @ x[..., None])[..., 0] + self.entry * entering

    def transposed(self, x: NDArray) -> NDArray:
        """The transpose of ``forward``."""
        leaving = self._carry().mT @ (self.entry * x).sum(axis=-1, keepdims=True)
        return (x[..., None, :] @ self.local)[..., 0, :] + self.exit * leaving

    def matrix(self) -> NDArray:
        """``forward`` as a matrix that multiplies rows of flattened nodes from the right."""
        whole = np.einsum("...ri,...pr,...pj->...ripj", self.exit, self._carry(), self.entry, order="C")
        for panel in range(whole.shape[-2]):
            whole[..., panel, :, panel, :] = self.local[..., panel, :, :].mT
        size = whole.shape[-2] * NODES
        return whole.reshape(*whole.shape[:-4], size, size)

    def _carry(self) -> NDArray:
        """Entry [p, r]: how much of what left panel r enters panel p."""
        gaps = self.passed[..., :-1, None] - self.passed[..., None, 1:]
        return np.exp(np.minimum(gaps, 0)) * np.tri(gaps.shape[-1], k=-1)


def quadrature(ends: NDArray) -> tuple[NDArray, NDArray]:
    """Nodes and weights, each of shape (..., panels, NODES)."""
    nodes, weights, *_ = _rule()
    half = np.diff(ends)[..., None] / 2
    return ends[..., :-1, None] + half * (nodes + 1), half * weights


def kernel_of(weights: NDArray, decay: NDArray) -> Kernel:
    """The map for a decay rate given at the nodes."""
    _, _, left, right, derivative = _rule()
    system = derivative + (weights * decay)[..., None] * np.eye(NODES)
    # The backward solution drops to 0 at the last panel's end. A wide panel cannot resolve that, so there it
    # continues smoothly instead, which would be ill-conditioned in a narrow one.
    if weights.shape[-2] <= _FEW_PANELS:
        system[..., -1, :, :] -= np.outer(right, right)
    inverse = np.linalg.inv(system)
    local, entry = inverse * weights[..., None, :], inverse @ left
    passed = np.zeros((*entry.shape[:-2], entry.shape[-2] + 1))
    passed[..., 1:-1] = np.log(np.maximum(entry[..., :-1, :] @ right, 1e-300))
    return Kernel(local, entry, right @ local, passed.cumsum(axis=-1))


@cache
def _rule() -> tuple[NDArray, ...]:
    """Gauss nodes and weights, their Lagrange basis at -1 and 1, and the weak derivative."""
    nodes, weights = legendre.leggauss(NODES)
    basis = np.linalg.inv(legendre.legvander(nodes, NODES - 1))
    left, right = legendre.legval(np.array([-1.0, 1.0]), basis).T
    slopes = legendre.legval(nodes, legendre.legder(basis)).T
    return nodes, weights, left, right, weights[:, None] * slopes + np.outer(left, left)
