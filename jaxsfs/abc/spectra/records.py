"""Parameters to the summaries of simulated loci, by our simulator or a user's."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.errors import InputError
from jaxsfs._runtime.seeds import as_key
from jaxsfs._runtime.workers import run_jobs
from jaxsfs.data.omission import seen_classes
from jaxsfs.data.spectra import Spectra
from jaxsfs.models.histories import History
from jaxsfs.models.parameters import EXTRAS, outline, require_known
from jaxsfs.models.scenarios.priors import Prior
from jaxsfs.models.trees import cumulative_laws, tree_width
from jaxsfs.simulation.loci import draw_counts
from jaxsfs.stats.spectra import summarise

_CELLS_AT_ONCE = 2**15
_MOST_TRIES = 1_000  # for every locus of a record to be variable

Simulator = Callable[..., Array]


def built_in(spectra: Spectra, history: History | None, priors: Mapping[str, Prior]) -> tuple[Simulator, list[str]]:
    """Our own simulator, and the conditions that keep the history's times in order."""
    epochs = sum(name.removeprefix("beta_").isdecimal() for name in priors)
    form, given = outline(None, 0.0, 0.0, history, [None] * epochs, {}, [k for k in priors if k in EXTRAS])
    require_known(form, priors)
    order = []
    for name, kind, after in form.parameters.values():
        if name in priors:
            kind.require(name, priors[name].low), kind.require(name, priors[name].high)
        elif given[name] is None:
            raise InputError(f"{name} needs a prior or a value")
        varying = [term for term in (after, name) if term and term in priors and not priors[term].constant]
        if after and varying:
            sides = (t if t in varying else repr(priors[t].low if t in priors else given[t]) for t in (after, name))
            order.append(" < ".join(sides))
    width, n = tree_width(int(spectra.n.max())), spectra.n if np.ptp(spectra.n) else spectra.n[0]

    def simulator(key: Array, **drawn: Array) -> Array:
        values = {name: jnp.asarray(value, float) for name, value in {**given, **drawn}.items()}
        laws = cumulative_laws(form.betas(values, jnp), width, jnp)
        counts = draw_counts((subkey(key, 0), subkey(key, 1)), form, values, n, spectra.theta_scales, laws)
        return counts[:, 1 : spectra.counts.shape[1] + 1]

    return simulator, order


def simulate_summaries(
    spectra: Spectra, simulator: Simulator, columns: Mapping[str, NDArray], rows: NDArray, seed: int, progress: bool
) -> NDArray:
    """The records' statistics. Each depends only on the seed and its row."""
    shape, loci = spectra.counts.shape, np.arange(len(spectra))
    exists = np.arange(1, shape[1] + 1) < spectra.n[:, None]
    seen = [
        np.pad(seen_classes(n, f, spectra.omitted), (0, shape[1] + 1 - n))
        for n, f in zip(spectra.n, spectra.folded, strict=True)
    ]

    def record(row: Array, values: dict[str, Array]) -> tuple[Array, Array]:
        def attempt(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            tries, counts, pending = state
            drawn = jnp.asarray(simulator(subkey(subkey(as_key(seed), row), tries), **values))
            if drawn.shape != shape:
                raise InputError(f"the simulator must return counts of shape {shape}, not {drawn.shape}")
            counts = jnp.where(pending[:, None], drawn * exists, counts).astype(np.float32)
            return tries + 1, counts, ~(counts * np.array(seen)).any(axis=1) & (not spectra.invariant_kept)

        start = jnp.uint32(0), jnp.zeros(shape, np.float32), jnp.ones(len(loci), bool)
        _, counts, pending = lax.while_loop(lambda state: state[2].any() & (state[0] < _MOST_TRIES), attempt, start)
        return counts, pending.any()

    size, batch = max(_CELLS_AT_ONCE // spectra.counts.size, 1), jax.jit(jax.vmap(record))

    def work(start: int) -> NDArray:
        own = np.minimum(np.arange(start, start + size), len(rows) - 1)
        with jax.enable_x64(True):
            drawn: Any = batch(rows[own].astype(np.uint32), {name: column[own] for name, column in columns.items()})
        counts, stuck = map(np.asarray, drawn)
        if stuck.any() or not (counts >= 0).all():
            cause = "loci that are hardly ever variable" if stuck.any() else "counts that are negative or not numbers"
            raise InputError(f"some draws from its priors give {cause}; narrow the priors")
        observed = spectra.as_observed(counts.reshape(-1, shape[1]), np.tile(loci, size))
        return summarise(observed.reshape(counts.shape), spectra)

    parts = run_jobs(work, range(0, len(rows), size), label="simulating" if progress else None)
    return np.concatenate(parts)[: len(rows)]
