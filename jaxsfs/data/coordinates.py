"""Where loci lie on their contigs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WINDOW = re.compile(r"(.*):([0-9]{1,14})-([0-9]{1,14})")


@dataclass(frozen=True, eq=False)
class Coordinates:
    """One stretch for each locus. Index them as you do the loci.

    Attributes
    ----------
    contigs
        Shape (loci,). The contigs' names.
    starts, ends
        Shape (loci,), in bases. They count from 0 and exclude the end, as in BED.
    """

    contigs: NDArray[np.object_]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    @classmethod
    def from_names(cls, names: Sequence[str]) -> "Coordinates | None":
        """If every name is a window's, such as chr1:1-10000."""
        if not names or not all(map(_WINDOW.fullmatch, names)):
            return None
        contigs, firsts, lasts = zip(*(_WINDOW.findall(name)[0] for name in names), strict=True)
        return cls(np.array(contigs, object), np.maximum(np.array(firsts, np.int64) - 1, 0), np.array(lasts, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Coordinates | None"]) -> "Coordinates | None":
        """None if any part has none."""
        columns = [(part.contigs, part.starts, part.ends) for part in parts if part is not None]
        return cls(*map(np.concatenate, zip(*columns, strict=True))) if 0 < len(columns) == len(parts) else None

    def __getitem__(self, index: Any) -> "Coordinates":
        return Coordinates(self.contigs[index], self.starts[index], self.ends[index])

    def names(self) -> list[str]:
        """By one-based inclusive positions, as genome browsers write them."""
        rows = zip(self.contigs, self.starts.tolist(), self.ends.tolist(), strict=True)
        return [f"{contig}:{start + 1}-{end}" for contig, start, end in rows]

    def overlaps(self, others: "Coordinates") -> NDArray[np.int64]:
        """[own, other]: the bases that two stretches share, or less than 0 by their distance."""
        shared = np.minimum(self.ends[:, None], others.ends) - np.maximum(self.starts[:, None], others.starts)
        return np.where(self.contigs[:, None] == others.contigs, shared, np.iinfo(np.int64).min)
