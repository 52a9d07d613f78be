"""Maximum-likelihood estimates with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import Data, rows_of
from jaxsfs.inference.doubts import composite_doubts, data_doubts, require_oriented
from jaxsfs.inference.fitted import Fit, Origin
from jaxsfs.inference.linkage import choose_likelihood
from jaxsfs.inference.searches import search_composite, search_full
from jaxsfs.inference.space import Space
from jaxsfs.likelihood.precision import Precision
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import outline

METHODS = ("gradient", "de")
_SHORT_TAGS, _LONG_LOCI = 1e-3, 1e6


def fit(
    spectra: Data,
    *,
    free: Sequence[str] | None = None,
    theta: float | None = None,
    growth: float | None = None,
    beta: float | None = None,
    history: History | None = None,
    theta_shape: float | None = None,
    misorientation: float | None = None,
    beta_spread: float | None = None,
    epoch_betas: Sequence[float | None] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    likelihood: str = "auto",
    method: str = "gradient",
    sampler: str | None = None,
    particles: int | None = None,
    error: float | None = None,
    seed: Seed = 0,
    progress: bool = False,
) -> Fit:
    """Estimate a model's parameters, or some of them, with 95% profile-likelihood intervals.

    Parameters
    ----------
    spectra
        The loci, or an ``Unlinked`` spectrum.
    free
        The parameters to estimate; "history" names all of the history's. The default is those without a value.
    theta, growth, beta, history, epoch_betas
        As in ``Model``: a fixed parameter's value, or a free one's start. Fixed growth and β default to 0.
    theta_shape, misorientation, beta_spread
        The same, but the model has them only if they have a value or bounds, or are named in ``free``.
    bounds
        Name to (least, most), for free parameters.
    likelihood
        "full", or "composite", which takes sites as unlinked. "auto" takes that where loci recombine.
    method
        "gradient", or "de" for differential evolution.
    sampler, particles, error, seed, progress
        As for ``loglik``.
    """
    if method not in METHODS:
        raise InputError(f"method must be {' or '.join(METHODS)}, not {method}")
    precision, rows = Precision(sampler, particles, error, seed, progress), rows_of(spectra)
    if not len(rows):
        raise InputError("there are no loci")
    free, bounds = [free] if isinstance(free, str) else free, bounds or {}
    extras = {"theta_shape": theta_shape, "misorientation": misorientation, "beta_spread": beta_spread}
    form, values = outline(theta, growth, beta, history, epoch_betas, extras, [*(free or ()), *bounds])
    space = Space.of(form, values, free, bounds, int(np.median(rows.n)))
    require_oriented(rows, form)
    if not rows.counts.any():
        raise InputError("there is no usable site, so nothing to fit")
    composite, notes = choose_likelihood(spectra, likelihood)
    if rows.thinned:
        # θ still says how often a locus had several sites to choose from: seldom for one SNP a tag, always for ms's -s.
        space = (
            space.fixing({"theta": theta or (_SHORT_TAGS if rows.sites <= len(rows) else _LONG_LOCI)})
            if "theta" in space.axes
            else space
        )
        notes = [
            *notes,
            "θ is withheld, as thinned SNPs say nothing of it. The likelihood is that of their frequencies.",
        ]
    if composite and isinstance(spectra, Spectra) and spectra.length_source == "total":
        spectra = replace(spectra, invariant_kept=True)  # their bases are in the lengths, which is all that it needs
    return fit_in(Origin(spectra, space, composite, method, precision), notes)


def fit_in(origin: Origin, notes: Sequence[str] = (), *, intervals: bool = True) -> Fit:
    """The fit of checked options. Without ``intervals`` it has no warnings on them either."""
    data, space, composite, _, _ = origin
    findings = (search_composite if composite else search_full)(origin, intervals)
    model, found = space.model(findings.terrain.peak), findings.intervals
    values = model.values
    at_bound = [name for name, axis in space.axes.items() if space.on_limits(findings.terrain.peak)[axis].any()]
    unidentified = [name for name in found if found[name].is_open(space.form.parameters[name].kind)]
    warnings = [
        *(composite_doubts(data) if composite else data_doubts(rows_of(data))),
        *(f"The estimate of {name} lies on its bound, {values[name]:g}." for name in at_bound),
        *(found[name].describe_open(name, space.chosen[space.axes[name]]) for name in unidentified),
        *findings.doubts,
    ]
    if not findings.settled:
        warnings.append("The search did not settle, so the estimates and intervals are unreliable. Lower the error.")
    return Fit(
        model,
        estimates={name: values[name] for name in space.axes},
        estimate_se=findings.errors,
        intervals={name: interval.ends for name, interval in found.items()},
        loglik=findings.loglik,
        se=findings.se,
        at_bound=at_bound,
        unidentified=unidentified,
        warnings=warnings,
        likelihood="composite" if composite else "full",
        notes=notes,
        aic=None if composite and data is rows_of(data) else 2 * len(space.axes) - 2 * findings.loglik,
    ).explored(origin, findings.terrain)
