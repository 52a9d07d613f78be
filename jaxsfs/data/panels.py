"""Loci of one sort side by side, in the arrays that simulators fill and statistics read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.markers import UNKNOWN, Alignment, Locus, Markers, Microsatellite

WORD = 32  # sites


class Panel(NamedTuple):
    """The gene copies that any of the loci has, in order of individual.

    Attributes
    ----------
    owner, side
        Each copy's individual, and which of its two copies it is.
    members
        Of shape (samples, copies): 1 or 0.
    ploidy, called, whole
        Of shape (loci, copies): the owner's gene copies, whether this one is called, and whether all of them are.
    groups
        Of shape (groups, loci): 1 or 0, for the groups with these ``numbers``.
    """

    owner: NDArray[np.intp]
    side: NDArray[np.intp]
    members: NDArray[np.float32]
    ploidy: NDArray[np.int8]
    called: NDArray[np.bool_]
    whole: NDArray[np.bool_]
    groups: NDArray[np.float32]
    numbers: NDArray[np.intp]

    @classmethod
    def of(cls, markers: Markers, loci: Sequence[Locus]) -> "Panel":
        ploidy, called = np.array([locus.ploidy for locus in loci]), np.array([locus.called for locus in loci])
        owner, side = np.nonzero(np.arange(2) < ploidy.max(0)[:, None])
        members = (np.arange(len(markers.labels))[:, None] == markers.samples[owner]).astype(np.float32)
        whole, called = (called.sum(2) == ploidy)[:, owner], called[:, owner, side]
        numbers = np.unique(own := [locus.group for locus in loci])
        groups = (numbers[:, None] == own).astype(np.float32)
        return cls(owner, side, members, ploidy[:, owner], called, whole & called, groups, numbers)

    def offsets(self, loci: Sequence[Microsatellite]) -> NDArray[np.int32]:
        """Each copy's length above the shortest of its locus's range, of shape (loci, copies)."""
        return np.array([locus.alleles[self.owner, self.side] - locus.shortest for locus in loci]) * self.called

    def bases(self, loci: Sequence[Alignment]) -> NDArray[np.int8]:
        """Of shape (loci, sites, copies), filled up to whole words with unknown ones."""
        sites = WORD * -(-max(locus.sites for locus in loci) // WORD)
        bases = np.full((len(loci), sites, len(self.owner)), UNKNOWN, np.int8)
        for table, locus, called in zip(bases, loci, self.called, strict=True):
            table[: locus.sites, called] = locus.alleles[self.owner[called], self.side[called]].T
        return bases


def to_planes(bases: NDArray[np.int8]) -> NDArray[np.uint32]:
    """Bases of shape (loci, sites, copies) as bits, of shape (loci, words, 3, copies): low, high and known.

    An unknown base has none set.
    """
    bits = np.stack([bases & 1, bases & 2, bases < UNKNOWN], -1).transpose(0, 3, 2, 1) > 0
    words = np.ascontiguousarray(np.packbits(bits, -1, bitorder="little")).view("<u4")
    return words.transpose(0, 3, 1, 2)


def from_planes(planes: Any, xp: Any) -> Any:
    """The reverse, with any leading axes."""
    shifts = np.arange(WORD, dtype=np.uint32)[:, None]
    low, high, known = ((planes[..., plane, None, :] >> shifts & 1).astype(np.int8) for plane in range(3))
    bases = xp.where(known, low + 2 * high, np.int8(UNKNOWN))
    return bases.reshape(*planes.shape[:-3], -1, planes.shape[-1])
