"""The steps that files of one spectrum share: one population, its folding, and the bases behind it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.harmonic import harmonic
from jaxsfs.data.spectra import MAX_SAMPLE_SIZE
from jaxsfs.data.unlinked import Unlinked
from jaxsfs.io.samples import label_key
from jaxsfs.io.text import fault, place, some

MAX_JOINT_CELLS = 50_000_000
# Sites that an unfolded spectrum should have past n / 2. None there is then suspect, or beyond doubt.
_SUSPECT, _BEYOND_DOUBT = 8, 25
# Real sequence varies less than this. SNPs alone fill classes 0 and n too, when samples are left out.
_MOST_VARIABLE_SHARE, _MOST_THETA_PER_BASE = 0.1, 0.03


class Request(NamedTuple):
    """What the user says of a spectrum; see ``read_unlinked`` and ``read_spectra``."""

    n: int | None
    pop: str | None
    folded: bool
    linked: bool


class Joint(NamedTuple):
    """A spectrum as its file gives it, from ``line`` on.

    ``counts`` has an axis for each population, from 0 copies to all. ``names`` lists each way to name the axes.
    """

    path: Path
    line: int
    counts: NDArray[np.float64]
    folded: bool
    names: Sequence[Sequence[str]] = ()
    masked: NDArray[np.bool_] | None = None


def require_shape(path: Path, line: int, shape: Sequence[int]) -> None:
    if not shape or not 2 < min(shape) <= max(shape) <= MAX_SAMPLE_SIZE + 1 or math.prod(shape) > MAX_JOINT_CELLS:
        cause = f"a spectrum has 2 to {MAX_SAMPLE_SIZE:,} sequences a population, and up to {MAX_JOINT_CELLS:,} entries"
        raise fault(path, line, cause)


def one_population(joint: Joint, request: Request) -> Unlinked:
    """Masked classes are omitted."""
    path, shape = joint.path, joint.counts.shape
    axis = _axis(joint, request.pop)
    notes = [f"Kept population {request.pop} of the joint spectrum in {path}."] * (len(shape) > 1)
    masked = ~np.isfinite(joint.counts) | (False if joint.masked is None else joint.masked)
    counts = np.where(np.isfinite(joint.counts), joint.counts, 0)
    if (counts[~masked] < 0).any():
        raise fault(path, joint.line, "a spectrum holds counts of sites, each from 0 up, and not their logarithms")
    derived, total = np.asarray(sum(np.indices(shape, sparse=True))), sum(shape) - len(shape)
    pooled = np.bincount(derived.ravel(), counts.ravel())

    folded = joint.folded
    if not folded and not pooled[total // 2 + 1 :].any():
        folded = request.folded or _is_folded(pooled, path, request.linked)
        if folded and not request.folded:
            notes.append(f"{path} has no site past class {total // 2}, so it is folded, and was read so.")
    hidden = masked & (derived > 0) & (derived < total) & ~(folded & (2 * derived > total))
    if len(shape) > 1 and hidden.any():
        raise fault(path, joint.line, "entries of the joint spectrum are masked, so no population's is complete")
    others = tuple(set(range(len(shape))) - {axis})
    with located(place(path, joint.line)):
        spectrum = Unlinked.from_counts(np.where(masked, 0, counts).sum(axis=others)[1:-1])
        spectrum = (spectrum.fold() if folded else spectrum).omit(np.flatnonzero(hidden).tolist())

    length = None
    if not masked.flat[0] and holds_invariant_sites(pooled):
        length = float(pooled.sum())
        notes.append(f"With its invariant sites, {path} adds up to {length:,.0f} bases, which is taken as its length.")
    elif not masked.flat[0] and pooled[0]:
        notes.append(f"Class 0 of {path} is too small to hold the invariant sites, so it does not give the length.")
    return replace(spectrum, notes=tuple(notes), length=length)


def holds_invariant_sites(counts: NDArray[np.float64]) -> bool:
    """Whether classes 0 to n add up to all the bases that were sequenced, and are no proportions."""
    variable, bases = counts[1:-1].sum(), counts.sum()
    tree_length = harmonic(len(counts) - 1)
    return bool(bases > 2 and variable <= bases * min(_MOST_VARIABLE_SHARE, _MOST_THETA_PER_BASE * tree_length))


def _is_folded(counts: NDArray[np.float64], path: Path, linked: bool) -> bool:
    """For classes 0 to n that are empty past n / 2, which by chance they may be if sites are few."""
    half = (len(counts) - 1) // 2
    lower, width = counts[1 : half + 1], max(1, half // 3)
    if half < 2:
        return False
    # Under any history the classes fall ever more slowly, so carrying on their last fall gives too few sites.
    last, before = lower[-width:].sum(), lower[-2 * width : -width].sum()
    fall = last / max(last, before, 1)
    lacking = last * np.sum(fall ** np.arange(1, (len(counts) - 2 - half) // width + 1))
    # Linked sites come in clumps, and leave many classes empty.
    filled = np.count_nonzero(lower[-2 * width :])
    certain = lacking >= _BEYOND_DOUBT and filled >= min(1.5 * width, _BEYOND_DOUBT)
    if certain and not linked:
        return True
    if certain or (lacking >= _SUSPECT and filled >= min(width, _SUSPECT) and not linked):
        raise InputError(
            f"{path} has no site past class {half}, so it seems folded; if so, pass --folded. If it is not, give it as"
            " a spectra table"
        )
    return False


def _axis(joint: Joint, pop: str | None) -> int:
    if pop is None and joint.counts.ndim == 1:
        return 0
    for labels in joint.names:
        if pop is not None and label_key(pop) in (keys := list(map(label_key, labels))):
            return keys.index(label_key(pop))
    raise InputError(
        f"the likelihood is for one population; choose one of those in {joint.path} with --pop:"
        f" {some(list(joint.names[0]))}"
    )
