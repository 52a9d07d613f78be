"""Maximum-likelihood estimates with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.inference.doubts import data_doubts, error_doubts
from jaxsfs.inference.intervals import describe_open, is_open, profile_interval
from jaxsfs.inference.patch import enclose
from jaxsfs.inference.results import Fit
from jaxsfs.inference.space import Space
from jaxsfs.inference.start import first_box
from jaxsfs.inference.summit import METHODS, summits
from jaxsfs.inference.survey import survey
from jaxsfs.likelihood.estimator import Estimator
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.parameters import PARAMETERS

_USUAL_PASSES = 3


def fit(
    spectra: Spectra,
    *,
    free: Sequence[str] | None = None,
    theta: float | None = None,
    growth: float | None = None,
    beta: float | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    method: str = "gradient",
    sampler: str | None = None,
    particles: int | None = None,
    error: float | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Fit:
    """Estimate θ, growth and β, or some of them, with 95% profile-likelihood intervals.

    Parameters
    ----------
    spectra
        The loci.
    free
        The parameters to estimate. The default is those without a value.
    theta, growth, beta
        A fixed parameter's value, or a free one's start. Fixed growth and β default to 0.
    bounds
        Name to (least, most), for free parameters.
    method
        "gradient" for optax's Adam, or "de" for differential evolution.
    sampler, particles, error, seed, progress
        As for ``loglik``.
    """
    if method not in METHODS:
        raise InputError(f"method must be {' or '.join(METHODS)}, not {method}")
    estimator = Estimator(spectra, Precision(sampler, particles, error, seed, progress), _USUAL_PASSES)
    given = {name: value for name, value in zip(PARAMETERS, (theta, growth, beta), strict=True) if value is not None}
    space = Space.of(free, given, bounds or {}, int(np.median(spectra.n)))
    if not spectra.sites:
        raise InputError("there is no usable site, so nothing to fit")
    patch = enclose(partial(survey, estimator, space), first_box(spectra, space), space.limits)
    point, *shifted = summits(patch, method, estimator.rng)
    model = space.model(point)
    # Fresh particles, as the search favours a point where its own happen to run high.
    final = estimator.at(model)
    se = final.variance.item() ** 0.5

    errors = np.std([astuple(space.model(other)) for other in shifted], axis=0, ddof=1)
    axes = {name: axis for axis, name in enumerate(PARAMETERS) if space.free[axis]}
    intervals = {name: profile_interval(patch, space, axis) for name, axis in axes.items()}
    at_bound = [name for name, axis in axes.items() if np.abs(point[axis] - space.limits[axis]).min() < 1e-9]
    unidentified = [name for name in axes if is_open(name, intervals[name])]
    warnings = [
        *data_doubts(spectra),
        *(f"The estimate of {name} lies on its bound, {getattr(model, name):g}." for name in at_bound),
        *(describe_open(name, intervals[name], space.chosen[axes[name]]) for name in unidentified),
        *error_doubts(estimator, se, final.locus_variance),
    ]
    if patch.is_open(space.limits):
        warnings.append("The search did not settle, so the estimates and intervals are unreliable. Lower the error.")
    return Fit(
        model,
        estimates={name: getattr(model, name) for name in axes},
        estimate_se={name: 0.0 if patch.deviations is None else float(errors[axis]) for name, axis in axes.items()},
        intervals={name: interval.ends for name, interval in intervals.items()},
        loglik=final.loglik.item(),
        se=se,
        at_bound=at_bound,
        unidentified=unidentified,
        warnings=warnings,
    )
