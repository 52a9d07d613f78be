"""Data like the user's, from a model."""

from dataclasses import replace

import numpy as np

from jaxsfs.data.unlinked import Data, Unlinked
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.parameters import Model


def data_like(data: Data, model: Model, seed: int) -> Data:
    if isinstance(data, Unlinked):
        (means,) = Field(data.as_row()).means(model.form, model.values)
        return replace(data, counts=np.asarray(np.random.default_rng(seed).poisson(means), float))
    from jaxsfs.simulation.spectra import simulate_like

    return simulate_like(data, model, seed=seed)
