"""Expected and simulated spectra of any model."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.errors import require_count
from jaxsfs._runtime.seeds import key_of
from jaxsfs.core.arguments import Given, merged, words_of
from jaxsfs.core.float64 import in_float64
from jaxsfs.data.spectra import MAX_LOCI, MAX_SAMPLE_SIZE
from jaxsfs.models.edges import expected_edges
from jaxsfs.models.parameters import Form, Model
from jaxsfs.models.splitting import split_law
from jaxsfs.models.standard import mean_durations
from jaxsfs.models.trees import cumulative_laws, tree_width
from jaxsfs.simulation.loci import draw_counts


def expected_spectrum(
    model: Model, values: Given = None, *, n: int, project: int | None = None, folded: bool = False
) -> Array:
    """The expected sites of one locus in each frequency class, by quadrature, with no Monte Carlo error.

    Parameters
    ----------
    n
        The sampled sequences.
    project
        If given, the spectrum is that of a random subsample of this many, which then stands for n below.
    folded
        Count minor alleles.

    Returns
    -------
    Shape (n - 1,), or (n // 2,) if folded. Entry j - 1 is E[S_j].
    """
    n = require_count("n", n, 2, MAX_SAMPLE_SIZE)
    project = n if project is None else require_count("project", project, 2, n)
    return _expected(merged(model.form, model.values, values), model.form, n, project, folded)


def simulate_spectra(
    key: Array, model: Model, values: Given = None, *, n: int, loci: int, folded: bool = False
) -> Array:
    """The spectra of independent loci of ``n`` sequences, under infinite sites.

    Returns
    -------
    int32 of shape (loci, n - 1), or (loci, n // 2) if folded. Column j - 1 is S_j.
    """
    words, given = words_of(key), merged(model.form, model.values, values)
    sizes = require_count("n", n, 2, MAX_SAMPLE_SIZE), require_count("loci", loci, 1, MAX_LOCI)
    return _simulate(words, given, model.form, *sizes, folded)


@partial(jax.jit, static_argnames=("form", "n", "project", "folded"))
def _expected(values: dict[str, Array], form: Form, n: int, project: int, folded: bool) -> Array:
    def edges_of(betas: Array) -> Array:
        return expected_edges(n, jax.vmap(lambda beta: split_law(beta, n, jnp))(betas), 1.0, jnp)[2:, 1:n]

    with jax.default_matmul_precision("highest"):
        lengths = mean_durations(form.family, values, n, jnp) @ jax.vmap(edges_of)(form.betas(values, jnp)).mean(axis=0)
        sites = values["theta"] / 2 * (lengths + values.get("misorientation", 0) * (lengths[::-1] - lengths))
        if project < n:
            from scipy.stats import hypergeom

            sites = hypergeom.pmf(np.arange(1, project)[:, None], n, np.arange(1, n), project) @ sites
    return _folded(sites) if folded else sites


@partial(jax.jit, static_argnames=("form", "n", "loci", "folded"))
def _simulate(words: Array, values: dict[str, Array], form: Form, n: int, loci: int, folded: bool) -> Array:
    def draw(words: Array, values: dict[str, Array]) -> Array:
        keys = subkey(key_of(words), 0), subkey(key_of(words), 1)
        laws = cumulative_laws(form.betas(values, jnp), tree_width(n), jnp)
        return draw_counts(keys, form, values, jnp.int32(n), jnp.ones(loci), laws)[:, 1:n]

    counts = in_float64(draw, words, values)
    return _folded(counts) if folded else counts


def _folded(sites: Array) -> Array:
    n = sites.shape[-1] + 1
    return (sites + jnp.where(2 * np.arange(1, n) < n, sites[..., ::-1], 0))[..., : n // 2]
