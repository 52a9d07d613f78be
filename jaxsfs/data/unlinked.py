"""One spectrum summed over unlinked sites, as from a whole genome."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError, require_count
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE, LengthSource, Spectra

MAX_SITES = 1e12
_SHARED = ("omitted", "dropped", "notes", "ploidy", "thinned", "length_source")  # fields, with ``Spectra``


@dataclass(frozen=True, eq=False)
class Unlinked:
    """Every site has its own genealogy, so the counts are independent Poisson variables. θ is that of all together.

    Attributes
    ----------
    counts
        S_1 to S_(n-1), which need not be whole. If ``folded``, those past n // 2 are 0.
    omitted, dropped, notes
        As in ``Spectra``.
    length
        The callable bases, if known.
    ploidy, thinned, length_source
        As in ``Spectra``.
    """

    counts: NDArray[np.float64]
    folded: bool = False
    omitted: tuple[int, ...] = ()
    dropped: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()
    length: float | None = None
    ploidy: int | None = None
    thinned: bool = False
    length_source: LengthSource = "stated"

    @classmethod
    def from_counts(cls, counts: ArrayLike, *, n: int | None = None, folded: bool = False) -> "Unlinked":
        """From S_1, S_2, ... up to class n - 1, or n // 2 if ``folded``, which needs ``n``."""
        values = np.asarray(counts)
        if values.ndim != 1 or values.dtype.kind not in "iuf" or not ((values >= 0) & (values <= MAX_SITES)).all():
            raise InputError(f"a spectrum is one list of counts, each from 0 to {MAX_SITES:g}")
        if folded and n is None:
            raise InputError("a folded spectrum needs n: k classes come from 2k or 2k + 1 sequences")
        n = require_count("n", len(values) + 1 if n is None else n, 2, MAX_SAMPLE_SIZE)
        classes = n // 2 if folded else n - 1
        if len(values) < classes or values[classes:].any():
            raise InputError(f"{'a folded' if folded else 'an unfolded'} spectrum of n = {n} ends at S{classes}")
        return cls(np.pad(values[:classes].astype(float), (0, n - 1 - classes)), folded)

    @classmethod
    def pooling(cls, spectra: Spectra) -> "Unlinked":
        """The sum over loci of one sample size and folding."""
        if np.ptp(2 * spectra.n + spectra.folded):
            raise InputError(
                "loci of different sizes or folding do not add up to one spectrum; use --likelihood composite"
            )
        counts = spectra.counts[:, : spectra.n[0] - 1].sum(axis=0, dtype=float)
        shared = {name: getattr(spectra, name) for name in _SHARED}
        return cls(counts, bool(spectra.folded[0]), length=spectra.callable_bases, **shared)

    @property
    def n(self) -> int:
        return len(self.counts) + 1

    @property
    def sites(self) -> float:
        return float(self.counts.sum())

    def fold(self) -> "Unlinked":
        return self._after(self.as_row().fold())

    def omit(self, classes: int | Iterable[int]) -> "Unlinked":
        """As ``Spectra.omit``."""
        return self._after(self.as_row().omit(classes))

    def as_row(self) -> Spectra:
        """In the layout of spectra, for the code that both share. Its likelihood is not that of a locus."""
        n, folded, counts = np.array([self.n]), np.array([self.folded]), self.counts[None]
        lengths = None if self.length is None else np.array([self.length])
        return Spectra(counts, n, folded, ["all"], lengths, **{name: getattr(self, name) for name in _SHARED})

    def _after(self, row: Spectra) -> "Unlinked":
        return replace(self, counts=row.counts[0], folded=bool(row.folded[0]), omitted=row.omitted, dropped=row.dropped)

    def __repr__(self) -> str:
        return f"Unlinked(n = {self.n}, {self.sites:,.0f} sites, {'folded' if self.folded else 'unfolded'})"


Data = Spectra | Unlinked


def rows_of(data: Data) -> Spectra:
    return data.as_row() if isinstance(data, Unlinked) else data
