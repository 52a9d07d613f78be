"""A scan with a known peak, for the tests of what presents one."""

import numpy as np

from jaxsfs.inference.results import Scan
from jaxsfs.models.parameters import Model


def bowl(theta=20.0, growth=2.0, beta=0.0, se=0.1, warnings=()):
    """Each axis is a number or a sequence. The peak is -100 at (20, 2, 0)."""
    axes = [np.atleast_1d(np.asarray(axis, float)) for axis in (theta, growth, beta)]
    t, g, b = np.meshgrid(*axes, indexing="ij")
    loglik = -100 - 50 * np.log(t / 20) ** 2 - (g - 2) ** 2 - b**2
    top = np.unravel_index(loglik.argmax(), loglik.shape)
    best = Model(t[top], g[top], b[top])
    return Scan(*axes, loglik, np.full(loglik.shape, se), best, loglik[top], se, warnings)
