"""A tree sequence's sites, in the form of a VCF's. Its trees are not used, as real data have none."""

import math
from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.sites import Sites, consensus
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION
from jaxsfs.io.samples import Chosen, Selection, label_key
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.text import some, stem

MAGIC = b"\x89KAS\r\n\x1a\n"
_CALLS_AT_ONCE = 1 << 20


class TreeFile:
    """As ``VcfFile``. Each sampled genome is one sequence, named as in ``write_vcf`` after its individual."""

    has_ancestral = declares_ancestral = True
    source, tags = "", None
    splits_sites = False

    def __init__(self, path: Path, selection: Selection, contigs: dict[str, int]) -> None:
        import tskit

        try:
            self._trees = trees = tskit.load(path)
            self._names = list(map(_name_of, trees.populations())) if selection.pop is not None else []
        except Exception as error:  # the library raises its own, and those of the codecs of its metadata
            cause = " ".join(str(error).split())[:150]
            raise InputError(f"{path} is truncated, or not a tree sequence that tskit reads: {cause}") from error
        if trees.sequence_length > MAX_POSITION:
            raise InputError(f"{path} is longer than the limit of {MAX_POSITION:,} bases")
        self.path, self.contigs, nodes = path, dict(contigs), trees.samples()
        self._contig = 0 if len(contigs) == 1 else self.contigs.setdefault(stem(path), len(contigs))
        self.declared = {self._contig: math.ceil(trees.sequence_length)}
        owners = trees.nodes_individual[nodes]
        self.samples = names = [f"tsk_{i}" for i in (owners if (owners >= 0).all() else range(len(nodes)))]
        self.chosen = selection.choose(names, path)
        if selection.popmap is None and selection.pop is not None:
            self.chosen = self._population(selection.pop)
        self.copies = len(self.chosen.ingroup)
        if not 2 <= self.copies <= MAX_SAMPLE_SIZE or np.ptp(trees.nodes_time[nodes[self.chosen.ingroup]]):
            raise InputError(
                f"{path}: the likelihood needs 2 to {MAX_SAMPLE_SIZE:,} sequences sampled at one time, and it has"
                f" {self.copies:,}; choose some with --pop, or with --popmap too"
            )
        owners = owners[self.chosen.ingroup]
        self.ploidy = int(np.bincount(owners).max()) if (owners >= 0).all() else None
        # A stretch that no edge spans is missing data.
        ends = (np.floor(trees.edges_left), np.ceil(trees.edges_right))
        self.sequenced = Stretches.union(*(own.astype(np.int64) + (self._contig << CONTIG_SHIFT) for own in ends))

    def runs(self) -> Generator[Sites, None, None]:
        nodes = self._trees.samples()[self.chosen.ingroup + self.chosen.outgroup]
        positions = self._trees.sites_position.astype(np.int64) + (self._contig << CONTIG_SHIFT)
        variants, size = self._trees.variants(samples=nodes, copy=False), _CALLS_AT_ONCE // len(nodes)
        for start in range(0, len(positions), size):
            rows = [variant.genotypes.copy() for variant in islice(variants, size)]
            calls = np.minimum(rows, 127).astype(np.int8).T
            zeros = np.zeros(len(rows), np.int8)  # tskit lists the ancestral allele first
            ancestral = consensus(calls[self.copies :]) if self.chosen.outgroup else zeros
            ingroup = np.ascontiguousarray(calls[None, : self.copies])
            places, ones = positions[start : start + size], np.ones(len(rows), np.int64)
            yield Sites(ingroup, places, ancestral, zeros.astype(np.uint8), zeros > 0, zeros == 0, ones)

    def _population(self, pop: str) -> Chosen:
        homes = self._trees.nodes_population[self._trees.samples()]
        names = {home: self._names[home] for home in set(homes.tolist()) - {-1}}
        wanted = [home for home, name in names.items() if label_key(pop) in (label_key(name), str(home))]
        if not wanted:
            raise InputError(f"unknown population {pop!r}: the samples of {self.path} are in {some([*names.values()])}")
        ingroup = [i for i in self.chosen.ingroup if homes[i] == wanted[0]]
        return self.chosen._replace(
            ingroup=ingroup, notes=[f"Kept the {len(ingroup):,} sequences of population {pop}."]
        )


def _name_of(population: Any) -> str:
    metadata = population.metadata
    return str(metadata.get("name", population.id) if isinstance(metadata, dict) else population.id)
