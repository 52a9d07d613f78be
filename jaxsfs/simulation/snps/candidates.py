"""One SNP in each lane, before any filter: from counts of lineages where that will do, and else from whole trees."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsfs._runtime.compiling import stored
from jaxsfs._runtime.draws import threefry
from jaxsfs.models.scenarios.steps import Capacity, Steps
from jaxsfs.simulation.snps.backward import empty_trails, trace_back
from jaxsfs.simulation.snps.forward import hand_down
from jaxsfs.simulation.snps.linked import mutate_once
from jaxsfs.simulation.snps.streams import Stream, Use
from jaxsfs.simulation.trees.genealogies import simulate_trees


class Candidates(NamedTuple):
    """Derived copies of shape (samples, lanes), each lane's weight as a length, and whether all were traced."""

    counts: Array
    length: Array
    traced: Array
    scratch: Any  # kept only to reuse its memory


@dataclass(frozen=True)
class FromCounts:
    """For records with no migration or growth."""

    slots: int
    weighted: bool

    def scratch(self, steps: Steps, lanes: int) -> Any:
        return empty_trails(steps.plain(), lanes)

    def __call__(
        self, key: Array, steps: Steps, copies: Array, per_individual: Array, least: Array, scratch: Any
    ) -> Candidates:
        lineages, plain = jnp.pad(copies, ((0, self.slots - len(copies)), (0, 0))), steps.plain()
        ancestry = trace_back(key, plain, lineages, per_individual, least, scratch, self.weighted)
        counts = hand_down(key, plain, ancestry, per_individual, self.slots)[: len(copies)]
        return Candidates(counts, ancestry.length, jnp.bool(True), ancestry.trails)


@dataclass(frozen=True)
class FromTrees:
    """``widths`` are the most copies in each sample."""

    widths: tuple[int, ...]
    room: Capacity
    weighted: bool

    def scratch(self, steps: Steps, lanes: int) -> Any:
        return None

    def __call__(
        self, key: Array, steps: Steps, copies: Array, per_individual: Array, least: Array, scratch: Any
    ) -> Candidates:
        own, record = (
            stored(threefry(key, Stream.of(key, Use.WAIT, per_individual.shape).address, 0)),
            jax.tree.map(lambda column: column[None], steps),
        )
        trees = simulate_trees(
            own, record, copies, per_individual, widths=self.widths, room=self.room, averaged=self.weighted
        )
        lengths = trees.lengths
        derived = mutate_once(trees, lengths, Stream.of(key, Use.PIECE, per_individual.shape).pair(0)[0])
        counts = [part.sum(0) for part in jnp.split(stored(derived.astype(np.float32)), np.cumsum(self.widths)[:-1])]
        return Candidates(stored(jnp.stack(counts)), lengths.sum(0), trees.complete.all(), None)
