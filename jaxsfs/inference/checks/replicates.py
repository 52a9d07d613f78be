"""Data like the user's, from a model."""

from dataclasses import replace

import numpy as np

from jaxsfs.data.unlinked import Data, Unlinked, rows_of
from jaxsfs.likelihood.expected import Field
from jaxsfs.models.parameters import Model


def data_like(data: Data, model: Model, seed: int) -> Data:
    if isinstance(data, Unlinked) or data.thinned:
        field, rng = Field(rows_of(data)), np.random.default_rng(seed)
        means = field.means(model.form, model.values)[field.kind]
        counts = rng.multinomial(field.sites.astype(int), means) if data.thinned else rng.poisson(means)
        return replace(data, counts=counts.astype(data.counts.dtype).reshape(data.counts.shape))
    from jaxsfs.simulation.spectra import simulate_like

    return simulate_like(data, model, seed=seed)
