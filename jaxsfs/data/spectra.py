"""The site frequency spectra of independent loci."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.coordinates import Coordinates
from jaxsfs.data.omission import OMITTED, checked_classes, seen_classes

MAX_SAMPLE_SIZE = 1_024
MAX_SITES_PER_LOCUS = 100_000
MAX_LOCI = 2_000_000
MAX_LENGTH = 1e15
MAX_COUNTS = 250_000_000  # loci times classes: 1 GB
LEAST_BLOCKS = 10  # for a variance from how blocks of loci differ

LengthSource = Literal["stated", "inferred", "total", "unknown"]  # from the surest to the least sure


def require_size(loci: int, classes: int, source: str) -> None:
    """Refuse spectra past the limits before they take up memory."""
    if loci > MAX_LOCI:
        raise InputError(f"{source}: {loci:,} loci are past the limit of {MAX_LOCI:,}")
    if loci * classes > MAX_COUNTS:
        raise InputError(f"{source}: {loci:,} loci of {classes:,} classes are past the limit of {MAX_COUNTS:,} counts")


class LocusError(InputError):
    """A fault in one locus. A reader turns ``index`` into the place in its file."""

    def __init__(self, index: int, name: str, cause: str) -> None:
        super().__init__(f"locus {name}: {cause}")
        self.index = index


@dataclass(frozen=True, eq=False)
class Spectra:
    """One spectrum per locus.

    Attributes
    ----------
    counts
        Shape (loci, largest n - 1). ``counts[i, j - 1]`` is S_j of locus i; cells past its last class are 0.
    n
        Shape (loci,). Sampled sequences.
    folded
        Shape (loci,). Where true, classes 1 to n // 2 count minor alleles.
    names
        One per locus.
    lengths
        Shape (loci,), callable bases, or None if all loci share one θ.
    invariant_kept
        False if loci without a variable site were left out.
    dropped
        Reason to number of sites left out while reading.
    four_gamete_failures
        Names of the loci whose haplotypes no single tree explains.
    notes
        What the reader decided or left out, for the user.
    omitted
        The classes that are left out, and hold 0; see ``omit``.
    ploidy
        Copies of a locus in an individual, if the data show it.
    thinned
        Whether the number of sites at a locus was chosen, as in one SNP a locus, so that it says nothing of θ.
    length_source
        The ``lengths`` were "stated" by the input or the user, or "inferred" from where the sites lie. "total" says
        that they are shares of a stated total, which includes the invariant loci that are absent. "unknown" says
        that there are none although the loci may differ in length.
    pieces
        The same sites in shorter windows, if a few loci recombine. They show how far their sites are linked.
    coordinates
        Each locus's contig, start and end, or None if the input does not say.
    """

    counts: NDArray[np.int32]
    n: NDArray[np.int64]
    folded: NDArray[np.bool_]
    names: Sequence[str]
    lengths: NDArray[np.float64] | None = None
    invariant_kept: bool = True
    dropped: Mapping[str, int] = field(default_factory=dict)
    four_gamete_failures: Sequence[str] = ()
    notes: Sequence[str] = ()
    omitted: tuple[int, ...] = ()
    ploidy: int | None = None
    thinned: bool = False
    length_source: LengthSource = "stated"
    pieces: "Spectra | None" = None
    coordinates: Coordinates | None = None

    @classmethod
    def from_counts(
        cls,
        rows: ArrayLike | Sequence[ArrayLike],
        *,
        n: ArrayLike | None = None,
        folded: ArrayLike = False,
        names: Sequence[str] | None = None,
        lengths: ArrayLike | None = None,
    ) -> "Spectra":
        """Build validated spectra from counts of sites.

        Parameters
        ----------
        rows
            One spectrum S_1, S_2, ..., or one per locus as a 2-D array or ragged lists. A row lists every
            class, up to n - 1, or n // 2 if folded. Zeros may follow.
        n
            Sampled sequences, for all loci or for each. The default is one more than the row's length.
        folded
            Whether the rows count minor alleles already, for all loci or for each. Needs ``n``.
        names
            The default is L1, L2, ... Names such as chr1:1-10000 also give the ``coordinates``.
        lengths
            Callable bases, for all loci or for each.

        Raises
        ------
        InputError
            Naming the first locus at fault.
        """
        counts, widths = _padded(rows)
        loci = len(counts)
        require_size(loci, counts.shape[1], "counts")
        labels = [f"L{i}" for i in range(1, loci + 1)] if names is None else list(map(str, names))
        if len(labels) != loci or isinstance(names, str):
            raise InputError(f"names must list one name for each of the {loci:,} loci")

        def refuse(faulty: Any, cause: Callable[[int], str]) -> None:
            if faulty.any():
                index = int(faulty.argmax())
                raise LocusError(index, labels[index], cause(index))

        is_folded = _per_locus("folded", folded, loci).astype(bool)
        if n is None and is_folded.any():
            raise InputError("folded spectra need n: k classes come from 2k or 2k + 1 sequences")
        given = widths + 1 if n is None else _per_locus("n", n, loci)
        refuse(
            _not_whole(given, 2, MAX_SAMPLE_SIZE),
            lambda i: f"n must be a whole number from 2 to {MAX_SAMPLE_SIZE:,}, not {given[i]:g}",
        )
        sizes = given.astype(np.int64)
        classes = np.where(is_folded, sizes // 2, sizes - 1)

        def shape(i: int) -> str:
            kind = "a folded" if is_folded[i] else "an unfolded"
            return f"{kind} spectrum of n = {sizes[i]} ends at S{classes[i]}"

        def first_cell(faulty: NDArray[np.bool_], i: int) -> str:
            return f"S{faulty[i].argmax() + 1} is {counts[i, faulty[i].argmax()]:g}"

        refuse(widths < classes, lambda i: f"{shape(i)}, but this one ends at S{widths[i]}")
        cells = _not_whole(counts, 0, np.inf)
        refuse(cells.any(1), lambda i: f"{first_cell(cells, i)}; a count must be whole and not negative")
        cells = (np.arange(counts.shape[1]) >= classes[:, None]) & (counts != 0)
        refuse(cells.any(1), lambda i: f"{first_cell(cells, i)}, but {shape(i)}")
        with np.errstate(over="ignore"):
            sites = counts.sum(1, dtype=np.float64)
        refuse(
            sites > MAX_SITES_PER_LOCUS,
            lambda i: f"{sites[i]:,.15g} variable sites are past the limit of {MAX_SITES_PER_LOCUS:,} a locus",
        )
        bases = None
        if lengths is not None:
            bases = values = _per_locus("lengths", lengths, loci).astype(np.float64)
            refuse(
                ~((values > 0) & (values < MAX_LENGTH)),
                lambda i: f"the length must be a positive number below {MAX_LENGTH:g}, not {values[i]:g}",
            )
        table = np.zeros((loci, sizes.max() - 1), np.int32)
        table[:, : classes.max()] = counts[:, : classes.max()]
        return cls(table, sizes, is_folded, labels, bases, coordinates=Coordinates.from_names(labels))

    @classmethod
    def concatenate(cls, parts: Sequence["Spectra"]) -> "Spectra":
        """Put loci end to end. What one part lacks, invariant loci or some classes, is left out of all."""
        if len(parts) == 1:
            return parts[0]
        omitted = tuple({number for part in parts for number in part.omitted})
        parts = [part.omit(omitted) for part in parts]
        invariant_kept = all(part.invariant_kept for part in parts)
        if not invariant_kept:
            parts = [part[part.counts.any(1)] if part.invariant_kept else part for part in parts]
        lengths = [part.lengths for part in parts if part.lengths is not None and len(part)]
        pieces = [part.pieces for part in parts if part.pieces is not None]
        ends = np.cumsum([len(part) for part in parts])
        if sum(map(len, lengths)) not in (0, ends[-1]):
            raise InputError("either all loci have a length, or none")
        if len(ploidies := {part.ploidy for part in parts if part.ploidy and len(part)}) > 1:
            found = " and ".join(map(str, sorted(ploidies)))
            raise InputError(f"loci of ploidy {found} have different population sizes; analyse them apart")
        counts = np.zeros((ends[-1], max(part.counts.shape[1] for part in parts)), np.int32)
        dropped: Counter[str] = Counter()
        for part, end in zip(parts, ends, strict=True):
            counts[end - len(part) : end, : part.counts.shape[1]] = part.counts
            dropped.update(part.dropped)
        return cls(
            counts,
            np.concatenate([part.n for part in parts]),
            np.concatenate([part.folded for part in parts]),
            [name for part in parts for name in part.names],
            np.concatenate(lengths) if lengths else None,
            invariant_kept,
            dict(dropped),
            tuple(name for part in parts for name in part.four_gamete_failures),
            tuple(note for part in parts for note in part.notes),
            parts[0].omitted,
            ploidies.pop() if ploidies else None,
            any(part.thinned for part in parts),
            max((part.length_source for part in parts), key=get_args(LengthSource).index),
            cls.concatenate(pieces) if len(pieces) == len(parts) else None,
            Coordinates.concatenate([part.coordinates for part in parts if len(part)]),
        )

    def fold(self) -> "Spectra":
        """Return the minor-allele spectra. Loci that are folded already stay as they are."""
        folded = replace(self, folded=np.ones(len(self), bool), pieces=self.pieces and self.pieces.fold())
        return replace(folded, counts=_folded(self.counts, self.n, ~self.folded)).omit(self.omitted)

    def as_observed(self, counts: NDArray, loci: NDArray | slice) -> NDArray:
        """Whole, unfolded spectra as these ``loci`` would record them."""
        n, folded = self.n[loci], self.folded[loci]
        return _without(_folded(counts, n, folded), n, folded, self.omitted)

    def omit(self, classes: int | Iterable[int]) -> "Spectra":
        """Leave classes out of the data and of their likelihood: 1 for singletons, ``range(1, j + 1)`` up to j.

        Negative numbers count back from n, so -1 is class n - 1. In a folded spectrum they mean the same as positive.
        """
        omitted = checked_classes(classes, self.omitted, MAX_SAMPLE_SIZE)
        if not omitted or not len(self):
            return replace(self, omitted=omitted) if omitted else self
        counts = _without(self.counts, self.n, self.folded, omitted)
        dropped = Counter(self.dropped) + Counter({OMITTED: round((self.counts - counts).sum().item())})
        possible = _without(np.arange(1, counts.shape[1] + 1) < self.n[:, None], self.n, self.folded, omitted)
        wanted = (possible if self.invariant_kept else counts).any(1)
        if not wanted.any():
            raise InputError("no site is left once those classes are omitted")
        spectra = replace(self, counts=counts, omitted=omitted, dropped=dict(dropped))
        spectra = replace(spectra, pieces=self.pieces and self.pieces.omit(omitted))
        if wanted.all():
            return spectra
        spectra = spectra[wanted]
        if self.length_source == "total" and self.lengths is not None:  # it includes loci that are now invariant
            spectra = replace(spectra, lengths=self.lengths[wanted] * self.lengths.sum() / self.lengths[wanted].sum())
        return spectra

    def variable(self) -> "Spectra":
        """The loci with a site, marked so that their likelihood is conditional on that."""
        return replace(self[self.counts.any(1)], invariant_kept=False)

    def __getitem__(self, index: int | slice | ArrayLike) -> "Spectra":
        """Select loci by position, slice, index array or mask. ``dropped`` and ``notes`` stay whole."""
        if isinstance(index, int | np.integer):
            first = range(len(self))[index]
            index = slice(first, first + 1)
        selector: Any = index if isinstance(index, slice) else np.atleast_1d(index)
        positions = range(len(self))[index] if isinstance(index, slice) else np.arange(len(self))[selector]
        n = self.n[selector]
        names = [self.names[i] for i in positions]
        kept = set(names)
        return replace(
            self,
            counts=self.counts[selector, : n.max(initial=2) - 1],
            n=n,
            folded=self.folded[selector],
            names=names,
            lengths=None if self.lengths is None else self.lengths[selector],
            four_gamete_failures=tuple(name for name in self.four_gamete_failures if name in kept),
            pieces=None,
            coordinates=self.coordinates and self.coordinates[selector],
        )

    def __len__(self) -> int:
        return len(self.n)

    def __repr__(self) -> str:
        if not len(self):
            return "Spectra(0 loci)"
        least, most = self.n.min(), self.n.max()
        loci = "1 locus" if len(self) == 1 else f"{len(self):,} loci"
        sizes = f"{least}" if least == most else f"{least} to {most}"
        kind = "folded" if self.folded.all() else "partly folded" if self.folded.any() else "unfolded"
        return f"Spectra({loci}, n = {sizes}, {self.sites:,} sites, {kind})"

    @property
    def sites(self) -> int:
        """Variable sites over all loci."""
        return int(self.counts.sum(dtype=np.int64))

    @property
    def callable_bases(self) -> float | None:
        """The bases behind all the sites, or None if that is unknown."""
        known = self.lengths is not None and (self.invariant_kept or self.length_source == "total")
        return float(self.lengths.sum()) if known else None  # type: ignore[union-attr]

    @property
    def contig_numbers(self) -> NDArray[np.int64]:
        """Equal for loci that are known to share a contig."""
        if self.coordinates is None:
            return np.arange(len(self))
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(contig, len(numbers)) for contig in self.coordinates.contigs])

    @property
    def theta_scales(self) -> NDArray[np.float64]:
        """Each locus's θ over the model's θ, which belongs to a locus of mean length."""
        return np.ones(len(self)) if self.lengths is None else self.lengths / self.lengths.mean()


def _folded(counts: NDArray, n: NDArray, wanted: NDArray) -> NDArray:
    counts = counts.copy()
    for size in np.unique(n[wanted]):
        loci = np.flatnonzero((n == size) & wanted)
        counts[loci, : (size - 1) // 2] += counts[loci, size // 2 : size - 1][:, ::-1]
        counts[loci, size // 2 :] = 0
    return counts


def _without(counts: NDArray, n: NDArray, folded: NDArray, omitted: tuple[int, ...]) -> NDArray:
    if not omitted:
        return counts
    counts, kinds = counts.copy(), 2 * n + folded
    for kind in np.unique(kinds).tolist():
        counts[kinds == kind, : kind // 2 - 1] *= seen_classes(kind // 2, kind % 2 == 1, omitted)
    return counts


def _numbers(name: str, values: Any) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be numbers of one shape") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be numbers, not {str(values)[:60]}")
    return array


def _per_locus(name: str, values: ArrayLike, loci: int) -> NDArray[Any]:
    array = _numbers(name, values)
    if array.shape not in ((), (loci,)):
        raise InputError(f"{name} must be one value, or one for each of the {loci:,} loci")
    return np.broadcast_to(array, loci)


def _not_whole(values: NDArray[Any], least: float, most: float) -> NDArray[np.bool_]:
    faulty = (values < least) | (values > most)
    return faulty | (values != np.floor(values)) if values.dtype.kind == "f" else faulty


def _padded(rows: Any) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the rows as one zero-padded matrix, and the length that each had."""
    if isinstance(rows, list | tuple) and rows and all(hasattr(row, "__len__") for row in rows):
        widths = np.array([len(row) for row in rows])
        cells = _numbers("counts", [cell for row in rows for cell in row])
        if cells.ndim == 1:
            counts = np.zeros((len(rows), widths.max()), cells.dtype)
            counts[np.arange(widths.max()) < widths[:, None]] = cells
            return counts, widths
    counts = np.atleast_2d(_numbers("counts", rows))
    if counts.ndim != 2 or not counts.size:
        raise InputError("counts must be one spectrum, or one for each locus, and not empty")
    return counts, np.full(len(counts), counts.shape[1])
