"""Maximum-likelihood estimates with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import Seed
from jaxsfs.data.spectra import Spectra
from jaxsfs.data.unlinked import Data, rows_of
from jaxsfs.inference.checks.goodness import quick_check
from jaxsfs.inference.checks.selection import best_supported, checked
from jaxsfs.inference.checks.uneven_rates import rate_spread
from jaxsfs.inference.diagnostics import require_oriented
from jaxsfs.inference.fitting.fitted import Fit, Origin
from jaxsfs.inference.fitting.maximum import fit_in
from jaxsfs.inference.fitting.space import ALL_FIXED, Space
from jaxsfs.inference.linkage import choose_likelihood, for_composite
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

    Every fit is checked. Unless ``free``, ``growth`` or ``history`` names the history, richer ones are fitted where
    the data reject growth, and the best supported is returned.

    Parameters
    ----------
    spectra
        The loci, or an ``Unlinked`` spectrum.
    free
        The parameters to estimate; "history" names all of the history's. The default is those without a value.
    theta, growth, beta, history, epoch_betas
        As in ``Model``: a fixed parameter's value, or a free one's start. Fixed growth and β default to 0.
    theta_shape
        Estimated unless given, whatever ``free`` lists. ``math.inf`` gives every locus the same rate.
    misorientation, beta_spread
        The same, but the model has them only if they have a value or bounds, or are named in ``free``.
    bounds
        Name to (least, most), for free parameters.
    likelihood
        "full", or "composite", which takes sites as unlinked. "auto" takes that where loci recombine, unless
        ``sampler`` or ``particles`` is given. It fixes β at 0 unless ``free`` or ``bounds`` names it.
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
    wanted = [*(free or ()), *bounds]
    free_rates = theta_shape is None and "theta_shape" not in wanted
    composite, notes = choose_likelihood(spectra, likelihood, precision, rates_given=not free_rates)
    spectra = for_composite(spectra) if composite else spectra
    if composite and beta is None and free is None and "beta" not in wanted:
        beta = 0.0
        notes.append(
            "β is fixed at 0, as the composite likelihood cannot tell it from the history; --free can free it."
        )
    if rows.thinned:
        notes.append("θ is withheld, as thinned SNPs say nothing of it. The likelihood is that of their frequencies.")
    uneven = free_rates and _shows_rates(rows_of(spectra), composite)
    equal_first = uneven and sampler in ("exact", "paper")  # neither has uneven rates
    extras = {"theta_shape": theta_shape, "misorientation": misorientation, "beta_spread": beta_spread}

    def origin_for(history: History | None) -> Origin:
        shape = ["theta_shape"] * (uneven and not equal_first)
        form, values = outline(theta, growth, beta, history, epoch_betas, extras, [*wanted, *shape])
        space = Space.of(form, values, free and [*free, *shape], bounds, int(np.median(rows.n)))
        if list(space.axes) == shape:
            raise InputError(ALL_FIXED)
        if rows.thinned and "theta" in space.axes:
            # θ still says how often a locus had several sites to choose from: seldom for tags, always for ms's -s.
            space = space.fixing({"theta": theta or (_SHORT_TAGS if rows.sites <= len(rows) else _LONG_LOCI)})
        require_oriented(rows, form)
        return Origin(spectra, space, composite, method, precision)

    origin = origin_for(history)
    if not rows.counts.any():
        raise InputError("there is no usable site, so nothing to fit")
    result = fit_in(origin, notes)
    if equal_first:
        if rate_spread(rows, result.model).significant:
            equal_first, precision = False, replace(precision, sampler="filter")
            note = f"The loci differ in their rates of mutation, so the filter replaced --sampler {sampler}."
            result = fit_in(origin_for(history), [*notes, f"{note} --theta-shape inf overrides that."])
        else:
            note = f"--sampler {sampler} gives every locus the same rate of mutation, which the loci do not contradict."
            result = result.amended(notes=[*notes, note])
    named = free is not None or growth is not None or history is not None or "growth" in bounds
    return checked(result, quick_check(result)) if named else best_supported(result, origin_for)


def _shows_rates(loci: Spectra, composite: bool) -> bool:
    """Whether a fit needs a parameter for how rates of mutation differ between loci.

    A lone locus has its own θ. The composite likelihood has that variation in its errors, unless it must also say how
    many loci were invariant.
    """
    return len(loci) > 1 and not loci.thinned and not (composite and loci.invariant_kept)
