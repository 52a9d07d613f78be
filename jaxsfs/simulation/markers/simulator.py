"""Batches of microsatellites and sequences that copy one data set's design."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsfs._runtime.backend import widening
from jaxsfs._runtime.compiling import stored, wide_jit
from jaxsfs._runtime.draws import Words, threefry
from jaxsfs._runtime.seeds import key_of, seed_words
from jaxsfs.data.markers import UNKNOWN, Locus, Markers
from jaxsfs.data.panels import Panel
from jaxsfs.data.snps import LINKED_KINDS, copies_per_individual
from jaxsfs.models.scenarios.model import Draws, ScenarioModel
from jaxsfs.models.scenarios.steps import Capacity, Steps, no_steps
from jaxsfs.simulation.markers.stepwise import Stepping, mutate_lengths
from jaxsfs.simulation.markers.substitution import Jumps, Sites, mutate_sites
from jaxsfs.simulation.trees.genealogies import Trees, simulate_trees

_TREES, _LENGTHS, _SITES, _RATES = range(100, 104)  # random streams
_SEATS = 1024  # branches whose mutations are drawn together
_SITE_CELLS = 1 << 16  # sites by nodes


class Batch(NamedTuple):
    """Records' alleles as their panels lay them out, or None for a sort that the data lack.

    ``offsets`` have shape (records, loci, copies), and ``planes`` (records, loci, words, 3, copies).
    """

    traced: Array
    offsets: Array | None
    planes: Array | None
    words: Array | None


class _Copying(NamedTuple):
    """Where a panel's loci are: each one's genealogy, and the tip of each copy."""

    trees: NDArray[np.int32]
    tips: NDArray[np.int32]


class MarkerSimulator:
    """The kernels for one design. All Y loci share a genealogy, and all M loci another.

    With ``whole``, sequences keep every site in its place, and not only those that were hit.
    """

    def __init__(self, model: ScenarioModel, markers: Markers, *, seed: int, whole: bool) -> None:
        self.model, self.markers, self.seed, self.whole = model, markers, seed, whole
        self._factor = widening()
        self._ploidy: dict[Any, NDArray[np.int8]] = {}
        for locus in markers.loci:
            self._ploidy[_tree_of(locus)] = np.maximum(self._ploidy.get(_tree_of(locus), 0), locus.ploidy)
        kinds = {_tree_of(locus): locus.kind for locus in markers.loci}.values()
        self._copies = np.array([markers.totals(ploidy) for ploidy in self._ploidy.values()]).T
        self._per_individual = np.array([copies_per_individual(k, markers.males_per_female) for k in kinds], np.float32)
        self._widths = tuple(self._copies.max(1).tolist())
        self._lengths = self._sites = None
        if repeats := markers.microsatellites:
            ranges = np.array([(locus.motif, locus.width) for locus in repeats], np.int32).T
            self._lengths = jax.device_put((self._copying(Panel.of(markers, repeats), repeats), *ranges))
        if alignments := markers.alignments:
            panel = Panel.of(markers, alignments)
            trees, tips = self._copying(panel, alignments)
            groups: list[Any] = [model.mutation[locus.group - 1] for locus in alignments]
            count = np.array([locus.sites for locus in alignments], np.float32)
            variable = np.maximum(np.floor(count * [1 - group.invariant / 100 for group in groups] + 0.5), 1)
            self._frequencies = np.array([locus.frequencies for locus in alignments])
            shapes, known = np.array([group.gamma_shape for group in groups]), panel.bases(alignments) != UNKNOWN
            self._sites = jax.device_put(
                (trees, Sites(count, variable, shapes, self._frequencies.cumsum(1).T[:3], known, tips))
            )  # type: ignore[arg-type]

    @property
    def cells(self) -> int:
        """The tips of one record's loci."""
        return len(self.markers.loci) * sum(self._widths)

    def rehearsals(self, batch: int) -> list[Callable[[], object]]:
        """Calls that compile a kernel each."""
        indices, values = np.zeros(batch, np.uint32), np.ones((3, batch, len(self.markers.loci)))
        parents = np.arange(2 * sum(self._widths), dtype=np.int32)[:, None].repeat(batch * len(self._ploidy), 1)
        trees: Any = Trees(parents, np.zeros(parents.shape, np.float32), np.ones(parents.shape[1], bool))  # type: ignore[arg-type]
        mutations = (partial(kernel, indices, trees, values) for kernel in (self.sites, self.lengths))
        return [partial(self.trees, indices, no_steps(batch, self.model.capacity)), *mutations]

    def trees(self, indices: NDArray[np.uint32], steps: Steps) -> Trees:
        tables = self._copies, self._per_individual
        return _trees(seed_words(self.seed), indices, steps, *tables, widths=self._widths, room=self.model.capacity)

    def lengths(self, indices: NDArray[np.uint32], trees: Trees, values: NDArray) -> Array | None:
        if self._lengths is None:
            return None
        rate, geometric, indels = values[..., : len(self.markers.microsatellites)].reshape(3, -1)
        with np.errstate(divide="ignore"):
            spread = np.where(geometric > 0.001, 1 / np.abs(np.log(geometric)), 0).clip(0, 1e9)  # DIYABC's threshold
        rates = np.array([rate + indels, indels / np.maximum(rate + indels, 1e-300), spread], np.float32)
        return _lengths(seed_words(self.seed), indices, trees, rates, *self._lengths, seats=_SEATS * self._factor)

    def sites(self, indices: NDArray[np.uint32], trees: Trees, values: NDArray) -> tuple[Array | None, Array | None]:
        if self._sites is None:
            return None, None
        values = values[..., len(self.markers.microsatellites) :]
        weights = np.empty((*values.shape[1:], 4, 4))
        for group, loci in self._groups(self.markers.alignments):
            weights[:, loci] = self.model.mutation[group - 1].jump_weights(values[..., loci], self._frequencies[loci])  # type: ignore[attr-defined]
        jumps = Jumps.of(values[0].ravel(), weights.reshape(-1, 4, 4))
        seats = 16 * max(_SITE_CELLS * self._factor // (32 * sum(self._widths)), 1)
        return _sites(seed_words(self.seed), indices, trees, jumps, *self._sites, seats=seats, whole=self.whole)

    def locus_values(self, first: int, draws: Draws, batch: int) -> NDArray[np.float64]:
        """Each locus's own three parameters, of shape (3, records, loci), with microsatellites first."""
        loci = [*self.markers.microsatellites, *self.markers.alignments]
        random = np.random.Generator(np.random.PCG64([self.seed, _RATES]).advance(first * 3 * len(loci)))
        values = np.ones((3, batch, len(loci)))
        shares, count = random.random((len(draws.scenarios), 3, len(loci))).swapaxes(0, 1), len(draws.scenarios)
        means = self.model.group_means(draws.parameters)
        for group, own in self._groups(loci):
            values[:, :count, own] = self.model.mutation[group - 1].locus_values(group, means, shares[..., own])
        return values

    def simulate(self, first: int, draws: Draws, steps: Steps) -> Batch:
        """Records numbered from ``first``. The ``steps`` may be padded beyond the ``draws``."""
        batch = len(steps.count)
        indices, values = np.arange(first, first + batch, dtype=np.uint32), self.locus_values(first, draws, batch)
        trees = self.trees(indices, steps)
        return Batch(trees.complete, self.lengths(indices, trees, values), *self.sites(indices, trees, values))

    def _groups(self, loci: list) -> list[tuple[int, NDArray[np.intp]]]:
        numbers = np.array([locus.group for locus in loci])
        return [(group, np.flatnonzero(numbers == group)) for group in np.unique(numbers).tolist()]

    def _copying(self, panel: Panel, loci: list) -> _Copying:
        numbers = {tree: number for number, tree in enumerate(self._ploidy)}
        trees = np.array([numbers[_tree_of(locus)] for locus in loci], np.int32)
        ploidy, samples = np.array(list(self._ploidy.values()), np.int32)[trees], self.markers.samples[panel.owner]
        spare = np.array(self._widths) - self._copies.T[trees]  # tips that a sample leaves unused
        tips = (ploidy.cumsum(1) - ploidy)[:, panel.owner] + panel.side + (spare.cumsum(1) - spare)[:, samples]
        return _Copying(trees, np.where(panel.called, tips, 0).astype(np.int32))


def _tree_of(locus: Locus) -> Any:
    return locus.kind if locus.kind in LINKED_KINDS else locus


def _lane_keys(words: Array, indices: Array, stream: int, count: int) -> Words:
    """For ``count`` lanes of each record."""
    first, second = threefry(key_of(words), indices[:, None], stream)
    first, second = threefry((first, second), jnp.arange(count), 0)
    return stored((first.ravel(), second.ravel()))


def _own_trees(trees: Trees, records: int, numbers: Array) -> Trees:
    return trees.take((jnp.arange(0, len(trees.complete), len(trees.complete) // records)[:, None] + numbers).ravel())


@partial(wide_jit, static_argnames=("widths", "room"))
def _trees(
    words: Array, indices: Array, steps: Steps, copies: Array, per_individual: Array, widths: tuple, room: Capacity
) -> Trees:
    key, records = _lane_keys(words, indices, _TREES, len(per_individual)), len(indices)
    return simulate_trees(
        key, steps, jnp.tile(copies, records), jnp.tile(per_individual, records), widths=widths, room=room
    )


@partial(wide_jit, static_argnames="seats")
def _lengths(
    words: Array, indices: Array, trees: Trees, rates: Array, copying: _Copying, motif: Array, width: Array, seats: int
) -> Array:
    records, loci = len(indices), len(motif)
    stepping = Stepping(*stored((*rates, jnp.tile(motif, records), jnp.tile(width, records))))
    key = _lane_keys(words, indices, _LENGTHS, loci)
    tips = mutate_lengths(key, _own_trees(trees, records, copying.trees), stepping, seats)  # type: ignore[arg-type]
    lanes = jnp.arange(records * loci, dtype=np.int32).reshape(records, loci, 1)
    return stored(tips).ravel().at[stored(copying.tips * (records * loci) + lanes)].get(mode="promise_in_bounds")


@partial(wide_jit, static_argnames=("seats", "whole"))
def _sites(
    words: Array, indices: Array, trees: Trees, jumps: Jumps, numbers: Array, sites: Sites, seats: int, whole: bool
) -> tuple[Array, Array]:
    key, own = _lane_keys(words, indices, _SITES, len(numbers)), _own_trees(trees, len(indices), numbers)
    planes, used = mutate_sites(key, own, sites, jumps, seats, whole=whole)
    return planes.reshape(len(indices), -1, *planes.shape[1:]), used.reshape(len(indices), -1).max(1)
