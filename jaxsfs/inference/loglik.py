"""The log-likelihood at one point."""

from collections.abc import Sequence

import numpy as np

from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.unlinked import Data, Unlinked, rows_of
from jaxsfs.inference.diagnostics import data_warnings, error_warnings
from jaxsfs.inference.linkage import choose_likelihood, for_composite
from jaxsfs.inference.results import Loglik
from jaxsfs.likelihood.expected import Field
from jaxsfs.likelihood.general import estimator_for
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import Model


def loglik(
    spectra: Data,
    *,
    theta: float,
    growth: float = 0.0,
    beta: float = 0.0,
    history: History | None = None,
    theta_shape: float | None = None,
    misorientation: float | None = None,
    beta_spread: float | None = None,
    epoch_betas: Sequence[float] = (),
    likelihood: str = "full",
    sampler: str | None = None,
    particles: int | None = None,
    error: float | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Loglik:
    """Compute each locus's log-likelihood and their total.

    Parameters
    ----------
    spectra
        The loci. If invariant ones were left out, each likelihood is conditional on at least one site.
        An ``Unlinked`` spectrum has the Poisson random field's, which needs no sampling.
    theta, growth, beta, history, theta_shape, misorientation, beta_spread, epoch_betas
        The point; see ``Model``.
    likelihood
        "full", "composite", or "auto" for the one that ``fit`` would use.
    sampler
        "filter", "paper" or "exact". By default a locus is solved exactly where that is cheaper, and sampled
        elsewhere.
    particles
        A fixed number for each sampled locus, rounded up to fill whole runs.
    error
        Instead, the target standard error of the total. The default is 0.03 × √loci.
    seed
        An integer or a typed JAX key.
    progress
        Whether to show a bar on standard error.
    """
    model = Model(theta, growth, beta, history, theta_shape, misorientation, beta_spread, epoch_betas)
    precision, rows = Precision(sampler, particles, error, seed, progress), rows_of(spectra)
    # Such data have no full likelihood, so the default gives the one that they have.
    asked = "auto" if likelihood == "full" and (isinstance(spectra, Unlinked) or rows.thinned) else likelihood
    if choose_likelihood(spectra, asked, precision, rates_given=theta_shape is not None)[0]:
        field = Field(rows_of(for_composite(spectra))).follow(model)
        values, none = field.logliks(model.form, model.values), np.zeros(len(rows))
        return Loglik(model, float(values.sum()), 0.0, values, none, none + np.inf, none.astype(int), (), "composite")
    estimator = estimator_for(rows, model, precision, passes=0)
    estimate = estimator.at(model)
    variance, drawn = (
        estimate.locus_variance[estimator.inverse],
        estimator.particles_in(estimate.locus_sets)[estimator.inverse],
    )
    # For independent particles this is Kish's (Σw)² / Σw². Unlike that, it counts the filter's shared ancestry.
    ess = np.where(drawn > 0, np.maximum(1 / (1 / np.maximum(drawn, 1) + variance), 1), np.inf)
    se = estimate.variance.item() ** 0.5
    warnings = [*data_warnings(rows), *error_warnings(estimator, se, estimate.locus_variance)]
    by_locus = estimate.locus_loglik[estimator.inverse]
    return Loglik(model, estimate.loglik.item(), se, by_locus, np.sqrt(variance), ess, drawn, warnings)
