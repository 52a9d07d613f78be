"""The composite log-likelihood on a grid, scaled for linkage."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from jaxsfs._runtime.shards import Shard
from jaxsfs.data.unlinked import Data, rows_of
from jaxsfs.inference.fitting.composite import inflation_of_total, towards_growth
from jaxsfs.inference.fitting.dependence import SiteDependence
from jaxsfs.inference.linkage import for_composite
from jaxsfs.inference.scanning.shards import Parts, Setting
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.grid import Grid, highest
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.parameters import Model


class CompositeScan:
    """Its shards divide the combinations of growth and β."""

    def __init__(self, data: Data, base: Model, precision: Precision, grid: Grid) -> None:
        self.data, self.base, self.grid = for_composite(data), base, grid
        self.setting = Setting(rows_of(self.data), base, precision, grid, tiles=[], composite=True)

    def first(self, shard: Shard) -> NDArray:
        """At the shard's points: the log-likelihood less a constant, and the expected number of sites."""
        field, grid = Field(self.setting.spectra), self.grid
        pooled, exposure, part = field.pooled(), np.bincount(field.kind, field.scales), np.zeros((2, *grid.shape))
        for number, (j, k) in enumerate(np.ndindex(grid.shape[1:])):
            if not shard.owns(number):
                continue
            model = grid.model((0, j, k), self.base)
            first = field.follow(model).means(model.form, model.values)
            for i, theta in enumerate(grid.theta[:, j]):
                values = model.values | {"theta": theta}
                # Expected counts are in proportion to θ, unless the SNPs were thinned.
                means = field.means(model.form, values) if field.spectra.thinned else first * theta / model.theta
                part[0, i, j, k] = xlogy(pooled, means).sum() + field.log_quiet(means, values).sum()
                part[1, i, j, k] = exposure @ means.sum(axis=1)
        return part

    def finish(self, parts: Parts | None) -> NDArray:
        """The drops in the spectrum's shape, and in the number of sites, are each divided by their own inflation."""
        loglik, expected = self.first(Shard(1, 1)) if parts is None else parts.total(self.setting)
        model = self.grid.model(best := highest(loglik), self.base)
        field = Field(self.setting.spectra).follow(model)
        dependence = SiteDependence(self.data, field, model)
        shape = towards_growth(field, dependence, model.beta).inflation.widening
        scaled = loglik / shape
        if field.spectra.invariant_kept and not field.spectra.thinned:
            total = max(inflation_of_total(field, dependence).widening, shape)  # as in a fit
            scaled += (xlogy(field.sites.sum(), expected) - expected) * (1 / total - 1 / shape)
        model = self.grid.model(best := highest(scaled), self.base)
        return scaled - scaled[best] + field.follow(model).logliks(model.form, model.values).sum()
