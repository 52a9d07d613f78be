"""Batches of SNP data sets that copy one design."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.draws import subkey
from jaxsfs._runtime.seeds import key_of
from jaxsfs.data.snps import LINKED_KINDS, Design
from jaxsfs.models.scenarios.schedule import Steps
from jaxsfs.simulation.genealogy import GONE
from jaxsfs.simulation.snps.linked import Chromosome, simulate_linked
from jaxsfs.simulation.snps.unlinked import Templates, simulate_unlinked

_CELLS_IN_A_BATCH = 1 << 22  # records by gene copies by loci, about a tenth of a second
_GPU_FACTOR = 64


class Part(NamedTuple):
    """Some loci of a batch.

    ``counts`` is (records, samples, loci) and may have further, empty loci. Loci that share a genealogy also have
    ``derived``, of shape (records, copies, loci).
    """

    counts: Array
    complete: Array
    derived: Array | None = None


class Source(NamedTuple):
    """The design's ``loci`` that one kernel simulates, and for a shared genealogy the individual of each copy."""

    loci: NDArray[np.intp]
    width: int  # the loci with their padding
    simulate: Callable[[NDArray[np.uint32], NDArray[np.uint32], Steps], Part]
    owners: NDArray[np.intp] | None = None


class SnpSimulator:
    """The kernels for one design. Call each source with a key's words, the records' indices and their steps.

    Attributes
    ----------
    batch
        The records that suit one call. A record with no steps is padding, and costs next to nothing.
    """

    def __init__(self, design: Design, slots: int, *, classic: bool, side_by_side: bool | None = None) -> None:
        side_by_side = jax.default_backend() != "cpu" if side_by_side is None else side_by_side
        cells = _CELLS_IN_A_BATCH * (_GPU_FACTOR if side_by_side else 1)
        self.batch = 2 ** int(np.clip(np.log2(cells / design.copies.sum()), 0, 8))
        self.sources = _linked_sources(design)
        if len(loci := np.flatnonzero(~np.isin(design.kinds, list(LINKED_KINDS)))):
            if design.depths is not None:  # lanes wait for the deepest pool among them
                loci = loci[np.argsort(design.depths[:, loci].max(0), kind="stable")]
            settings = {"loci": len(loci), "slots": slots, "lanes": _lanes(len(loci)), "weighted": not classic}
            kernel = partial(_unlinked, templates=_templates(design, loci), side_by_side=side_by_side, **settings)
            self.sources.insert(0, Source(loci, len(loci), kernel))


def _lanes(loci: int) -> int:
    """Wide rounds spread each kernel's fixed cost, but the last few are mostly idle."""
    return 2 ** int(np.clip(np.round(np.log2(12 * loci**0.5)), 6, 11))


def _templates(design: Design, loci: NDArray[np.intp]) -> Templates:
    per_individual = np.zeros(len(design.kinds))
    for kind in np.unique(design.kinds):
        per_individual[design.kinds == kind] = design.copies_per_individual(kind)
    tables = (design.copies, design.depths, per_individual, design.least_minor)
    if all(table is None or not np.ptp(table[..., loci], axis=-1).any() for table in tables):
        loci = loci[:1]
    return Templates(*jax.tree.map(lambda table: jnp.asarray(table[..., loci], np.float32), tables))


def _linked_sources(design: Design) -> list[Source]:
    """All are padded to one shape, so that they share a compilation."""
    kinds = [kind for kind in LINKED_KINDS if kind in design.kinds]
    if not kinds or design.called is None or design.individuals is None:
        return []
    groups = [np.flatnonzero(design.kinds == kind) for kind in kinds]
    owners = [np.flatnonzero(design.called[:, loci].any(1)) for loci in groups]
    shape = max(map(len, owners)), max(map(len, groups))
    sources = []
    for stream, (kind, loci, people) in enumerate(zip(kinds, groups, owners, strict=True), 1):
        samples, called, least = np.full(shape[0], GONE, np.int32), np.zeros(shape, bool), np.zeros(shape[1], np.int32)
        samples[: len(people)] = design.individuals.samples[people]
        called[: len(people), : len(loci)] = design.called[np.ix_(people, loci)]
        least[: len(loci)] = design.least_minor[loci]
        chromosome = jax.device_put(Chromosome(samples, called, np.float32(design.copies_per_individual(kind)), least))  # type: ignore[arg-type]
        kernel = partial(_linked, chromosome=chromosome, stream=np.uint32(stream), samples=len(design.labels))
        sources.append(Source(loci, shape[1], kernel, people))
    return sources


def _record_key(words: Array, index: Array, stream: Array | int) -> Array:
    return subkey(subkey(key_of(words), index), stream)


@partial(wide_jit, static_argnames=("loci", "slots", "lanes", "weighted", "side_by_side"))
def _unlinked(
    words: Array,
    indices: Array,
    steps: Steps,
    *,
    templates: Templates,
    loci: int,
    slots: int,
    lanes: int,
    weighted: bool,
    side_by_side: bool,
) -> Part:
    def one(record: tuple[Array, Steps]) -> tuple[Array, Array]:
        key = _record_key(words, record[0], 0)
        return simulate_unlinked(key, record[1], templates, loci=loci, slots=slots, lanes=lanes, weighted=weighted)

    return Part(*lax.map(one, (indices, steps), batch_size=len(indices) if side_by_side else None))


@partial(wide_jit, static_argnames="samples")
def _linked(words: Array, indices: Array, steps: Steps, *, chromosome: Chromosome, stream: Array, samples: int) -> Part:
    def one(index: Array, steps: Steps) -> tuple[Array, Array]:
        return simulate_linked(_record_key(words, index, stream), steps, chromosome)

    derived, complete = jax.vmap(one)(indices, steps)
    members = (jnp.arange(samples)[:, None] == chromosome.samples).astype(np.float32)
    return Part(members @ derived.astype(np.float32), complete, derived)
