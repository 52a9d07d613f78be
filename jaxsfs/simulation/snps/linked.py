"""SNPs on one shared genealogy, as on the Y chromosome and in mitochondria."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs.models.scenarios.schedule import Steps
from jaxsfs.simulation.genealogy import simulate_genealogy
from jaxsfs.simulation.snps.unlinked import passes_filter

_MUTATION_TRIES = 1000  # then the genealogy has next to no branch that passes the filter, and is redrawn
_GENEALOGY_TRIES = 200


class Chromosome(NamedTuple):
    """Each copy's sample, whether it is called at each locus (copies, loci), G/N, and the filter's counts."""

    samples: Array
    called: Array
    per_individual: Array
    least_minor: Array


def simulate_linked(key: Array, steps: Steps, chromosome: Chromosome) -> tuple[Array, Array]:
    """One record's derived alleles, of shape (copies, loci), and whether every locus passed the filter."""
    samples, called, per_individual, least_minor = chromosome

    def try_genealogy(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt_key = subkey(key, state[0])
        genealogy = simulate_genealogy(subkey(attempt_key, 0), steps, samples, per_individual)
        reach = jnp.cumsum(genealogy.length)

        def try_mutations(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            attempt, derived, pending = state
            which, when = uniform(attempt_key, (2, len(pending)), np.float32, attempt)
            lineage = jnp.sum(reach[:-1, None] < which * reach[-1], 0)
            found = genealogy.descendants(lineage, when * genealogy.length[lineage]) & called
            return attempt + 1, jnp.where(pending, found, derived), pending & ~passes_filter(found, called, least_minor)

        start = (jnp.int32(0), state[1], wanted)
        return state[0] + 1, *lax.while_loop(lambda s: (s[0] < _MUTATION_TRIES) & s[2].any(), try_mutations, start)[1:]

    wanted = (least_minor > 0) & (steps.count > 0)  # the rest is padding
    start = (jnp.int32(0), jnp.zeros_like(called), wanted)
    _, derived, pending = lax.while_loop(lambda s: (s[0] < _GENEALOGY_TRIES) & s[2].any(), try_genealogy, start)
    return derived, ~pending.any()
