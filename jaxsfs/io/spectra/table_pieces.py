"""``Spectra.pieces`` in a table: each is one cell in the row of its locus, so that a row stays a locus.

A cell lists the start, end, callable length and n, then 1 for a four-gamete failure or 0, and then S1, S2, ...
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, zip_longest

import numpy as np

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.coordinates import Coordinates
from jaxsfs.data.spectra import Spectra

_LEADING = 5


def piece_columns(spectra: Spectra) -> dict[str, list[str]]:
    pieces = spectra.pieces
    if pieces is None or pieces.lengths is None or pieces.coordinates is None or spectra.coordinates is None:
        return {}
    places, failed = pieces.coordinates, np.isin(pieces.names, pieces.four_gamete_failures).astype(int)
    classes = np.where(pieces.folded, pieces.n // 2, pieces.n - 1)
    rows: list[list[str]] = [[] for _ in range(len(spectra))]
    for i, locus in enumerate(places.overlaps(spectra.coordinates).argmax(axis=1)):
        leading = places.starts[i], places.ends[i], pieces.lengths[i], pieces.n[i], failed[i]
        rows[locus].append(" ".join(f"{x:.15g}" for x in (*leading, *pieces.counts[i, : classes[i]])))
    return {f"piece{k}": list(column) for k, column in enumerate(zip_longest(*rows, fillvalue=""), 1)}


def read_pieces(spectra: Spectra, columns: Sequence[Sequence[str]]) -> Spectra | None:
    """Of these loci, given their cells under each piece column."""
    filled = [(i, cell) for i, row in enumerate(zip(*columns, strict=True)) for cell in row if cell]
    if not filled or spectra.coordinates is None or spectra.lengths is None:
        return None
    loci = [locus for locus, _ in filled]
    try:
        rows = [np.array(cell.split(), float) for _, cell in filled]
        starts, ends, lengths, n, failed = np.array([row[:_LEADING] for row in rows]).T
        places = Coordinates(spectra.coordinates.contigs[loci], *np.array([list(map(int, x)) for x in (starts, ends)]))
    except (ValueError, OverflowError) as error:
        raise InputError("a piece lists its start, end, length, n, four-gamete failure and counts") from error
    counts, names = [row[_LEADING:] for row in rows], places.names()
    pieces = Spectra.from_counts(counts, n=n, folded=spectra.folded[loci], names=names, lengths=lengths)
    return replace(pieces, coordinates=places, four_gamete_failures=tuple(compress(names, failed)))
