"""The statistics of all groups of microsatellites and sequences, in DIYABC's columns."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.markers import UNKNOWN, Markers
from jaxsfs.data.panels import Panel, to_planes
from jaxsfs.models.arrays import Array
from jaxsfs.stats.backend import Backend
from jaxsfs.stats.microsatellites import MicrosatelliteStatistics
from jaxsfs.stats.sequences import SequenceStatistics
from jaxsfs.stats.tuples import labels, tuples


class MarkerStatistics:
    """The statistics of data with the design of these markers.

    Attributes
    ----------
    microsatellites, sequences
        Their panels, or None.
    names
        DIYABC's column names, in its order.
    """

    def __init__(self, markers: Markers) -> None:
        self.markers = markers
        sorts = markers.microsatellites, markers.alignments
        self.microsatellites, self.sequences = (Panel.of(markers, loci) if loci else None for loci in sorts)
        self._columns: dict[int, tuple[int, Mapping]] = {}
        for panel, sort in ((self.microsatellites, MicrosatelliteStatistics), (self.sequences, SequenceStatistics)):
            numbers = [] if panel is None else panel.numbers.tolist()
            self._columns |= {number: (place, sort.families) for place, number in enumerate(numbers)}
        self.names = tuple(
            f"{family}_{number}_{label}"
            for number, (_, families) in sorted(self._columns.items())
            for family, kind in families.items()
            for label in labels(tuples(len(markers.labels), kind))
        )

    @cached_property
    def motifs(self) -> NDArray[np.float32]:
        return np.array([locus.motif for locus in self.markers.microsatellites], np.float32)

    @cached_property
    def width(self) -> int:
        """A number of lengths that every microsatellite's range fits in."""
        return 16 * -(-max(locus.width + 1 for locus in self.markers.microsatellites) // 16)

    @cached_property
    def layout(self) -> tuple[tuple[int, ...], bool]:
        """What ``SequenceStatistics`` must know before it sees any data."""
        assert self.sequences is not None
        gaps = any((locus.alleles[locus.called] == UNKNOWN).any() for locus in self.markers.alignments)
        return tuple(self.sequences.members.sum(1).astype(int).tolist()), gaps

    def observed(self) -> NDArray[np.float64]:
        """Those of the markers themselves, in double precision."""
        values, backend = dict[str, Array](), Backend()
        if (panel := self.microsatellites) is not None:
            offsets = panel.offsets(self.markers.microsatellites)[None]
            values |= MicrosatelliteStatistics(panel, backend).of(offsets, self.motifs.astype(float), self.width)
        if (panel := self.sequences) is not None:
            planes = to_planes(panel.bases(self.markers.alignments))[None]
            values |= SequenceStatistics(panel, backend, *self.layout).of(planes, planes.shape[2])
        return self.finish(values)[0]

    def finish(self, values: Mapping[str, Array]) -> NDArray:
        """Of shape (records, statistics), from the families of both sorts."""
        values = {family: np.asarray(table) for family, table in values.items()}
        columns = (
            values[family][..., place]
            for _, (place, families) in sorted(self._columns.items())
            for family in families
            if family in values
        )
        return np.concatenate(list(columns)).T
