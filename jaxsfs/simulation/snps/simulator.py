"""Batches of SNP data sets that copy one design."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import compress
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.backend import map_rows, widening
from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.draws import subkey, threefry
from jaxsfs._runtime.seeds import key_of
from jaxsfs._runtime.sizes import power_of_two
from jaxsfs.data.snps import LINKED_KINDS, Design, copies_per_individual
from jaxsfs.models.scenarios.steps import Capacity, Steps
from jaxsfs.simulation.snps.candidates import FromCounts, FromTrees
from jaxsfs.simulation.snps.linked import Chromosome, simulate_linked
from jaxsfs.simulation.snps.unlinked import Templates, simulate_unlinked

_CELLS_IN_A_BATCH = 1 << 22  # records by gene copies by loci, about a tenth of a second
_TIPS_IN_A_ROUND = 1 << 17


class Part(NamedTuple):
    """Some loci of a batch.

    ``counts`` is (records, samples, loci) and may have further, empty loci. Loci that share a genealogy also have
    ``derived``, of shape (records, tips, loci). A record is not ``filled`` if too few SNPs pass the filter, and not
    ``traced`` if a genealogy takes too many events.
    """

    counts: Array
    filled: Array
    traced: Array
    derived: Array | None = None


Kernel = Callable[[NDArray[np.uint32], NDArray[np.uint32], Steps], Part]


class Source(NamedTuple):
    """The design's ``loci`` that one kernel simulates, and for a shared genealogy its individuals and their tips."""

    loci: NDArray[np.intp]
    width: int  # the loci with their padding
    simulate: Kernel
    owners: NDArray[np.intp] | None = None
    tips: NDArray[np.intp] | None = None


class SnpSimulator:
    """The kernels for one design. Call each source with a key's words, the records' indices and their steps.

    Attributes
    ----------
    batch
        The records that suit one call. A record with no steps is padding, and costs next to nothing.
    """

    def __init__(self, design: Design, room: Capacity, *, classic: bool) -> None:
        cells = _CELLS_IN_A_BATCH * widening()
        self.batch = power_of_two(cells / design.copies.sum(), 256)
        self.sources, self._room, self._unlinked = _linked_sources(design, room), room, list[Kernel]()
        self._linked = [source.simulate for source in self.sources[:1]]
        if len(loci := np.flatnonzero(~np.isin(design.kinds, list(LINKED_KINDS)))):
            if design.depths is not None:  # lanes wait for the deepest pool among them
                loci = loci[np.argsort(design.depths[:, loci].max(0), kind="stable")]
            widths, lanes = tuple(design.copies[:, loci].max(1).tolist()), _lanes(len(loci))
            fewer = power_of_two(max(_TIPS_IN_A_ROUND / sum(widths), 16), lanes)
            kernel = partial(_unlinked, templates=_templates(design, loci), loci=len(loci))
            self._unlinked = [
                partial(kernel, lanes=lanes, draw=FromCounts(room.slots, not classic)),
                partial(kernel, lanes=fewer, draw=FromTrees(widths, room, not classic)),
            ]
            self.sources.insert(0, Source(loci, len(loci), self._unlinked[0] if room.is_plain else self._either))

    def kernels(self, *, plain: bool) -> list[Kernel]:
        """Those that a model compiles, given whether it has ``plain`` scenarios."""
        return [*compress(self._unlinked, (plain, not self._room.is_plain)), *self._linked]

    def _either(self, words: NDArray[np.uint32], indices: NDArray[np.uint32], steps: Steps) -> Part:
        """Each record by the cheaper method that serves it."""
        real, parts = steps.count > 0, []
        for kernel, own in zip(self._unlinked, (steps.is_plain & real, ~steps.is_plain & real), strict=True):
            if not isinstance(own, np.ndarray) or own.any():
                parts.append(kernel(words, indices, steps._replace(count=steps.count * own)))
        return reduce(lambda a, b: Part(a.counts + b.counts, a.filled & b.filled, a.traced & b.traced), parts)


def _lanes(loci: int) -> int:
    """Wide rounds spread each kernel's fixed cost, but the last few are mostly idle."""
    return 2 ** int(np.clip(np.round(np.log2(12 * loci**0.5)), 6, 11))


def _templates(design: Design, loci: NDArray[np.intp]) -> Templates:
    per_individual = np.zeros(len(design.kinds))
    for kind in np.unique(design.kinds):
        per_individual[design.kinds == kind] = copies_per_individual(kind, design.males_per_female)
    copies, doubled = design.copies, None
    if design.inbreeding and design.individuals and design.called is not None:
        # Like missing calls, the number of individuals with one gene copy twice belongs to the locus.
        diploids = design.individuals.totals(design.called // 2)
        doubled = np.random.default_rng(0).binomial(diploids, np.array(design.inbreeding)[:, None])
        copies = copies - doubled
    tables = (copies, design.depths, per_individual, design.least_minor, doubled)
    if all(table is None or not np.ptp(table[..., loci], axis=-1).any() for table in tables):
        loci = loci[:1]
    return Templates(*jax.tree.map(lambda table: jnp.asarray(table[..., loci], np.float32), tables))


def _linked_sources(design: Design, room: Capacity) -> list[Source]:
    """All are padded to one shape, so that they share a compilation."""
    kinds = [kind for kind in LINKED_KINDS if kind in design.kinds]
    if not kinds or design.called is None or design.individuals is None:
        return []
    groups, samples = [np.flatnonzero(design.kinds == kind) for kind in kinds], design.individuals.samples
    order = np.argsort(samples, kind="stable")
    owners = [order[design.called[np.ix_(order, loci)].any(1)] for loci in groups]
    copies = np.array([np.bincount(samples[people], minlength=len(design.labels)) for people in owners], np.int32)
    widths, width = copies.max(0), max(map(len, groups))
    sources = []
    for stream, (kind, loci, people, own) in enumerate(zip(kinds, groups, owners, copies, strict=True), 1):
        tips = np.concatenate([np.arange(size) < count for size, count in zip(widths, own, strict=True)]).nonzero()[0]
        called, least = np.zeros((widths.sum(), width), bool), np.zeros(width, np.int32)
        called[tips, : len(loci)], least[: len(loci)] = design.called[np.ix_(people, loci)], design.least_minor[loci]
        size = np.float32(copies_per_individual(kind, design.males_per_female))
        chromosome, shape = jax.device_put(Chromosome(own, called, size, least)), tuple(widths.tolist())  # type: ignore[arg-type]
        kernel = partial(_linked, chromosome=chromosome, stream=np.uint32(stream), widths=shape, room=room)
        sources.append(Source(loci, width, kernel, people, tips))
    return sources


@partial(wide_jit, static_argnames=("loci", "lanes", "draw"))
def _unlinked(
    words: Array,
    indices: Array,
    steps: Steps,
    *,
    templates: Templates,
    loci: int,
    lanes: int,
    draw: FromCounts | FromTrees,
) -> Part:
    def one(index: Array, steps: Steps) -> tuple[Array, Array, Array]:
        key = subkey(subkey(key_of(words), index), 0)
        return simulate_unlinked(key, steps, templates, loci=loci, lanes=lanes, draw=draw)

    return Part(*map_rows(one, indices, steps))


@partial(wide_jit, static_argnames=("widths", "room"))
def _linked(
    words: Array, indices: Array, steps: Steps, *, chromosome: Chromosome, stream: Array, widths: tuple, room: Capacity
) -> Part:
    derived, filled, traced = simulate_linked(threefry(key_of(words), indices, stream), steps, chromosome, widths, room)
    members = jnp.asarray(np.eye(len(widths), dtype=np.float32).repeat(widths, 1))
    return Part(members @ derived.astype(np.float32), filled, traced, derived)
