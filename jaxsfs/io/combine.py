"""Several inputs as one data set."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from jaxsfs._runtime.errors import InputError
from jaxsfs.data.spectra import Spectra, require_size
from jaxsfs.io.formats import Format, detect_format
from jaxsfs.io.text import stem


def common_format(paths: list[Path]) -> Format:
    if not paths:
        raise InputError("no input file was given")
    formats = [detect_format(path) for path in paths]
    seen = set()
    for path, kind in zip(paths, formats, strict=True):
        if kind is not formats[0]:
            raise InputError(f"inputs must share a format: {paths[0]} is {formats[0].value}, {path} is {kind.value}")
        if path.resolve() in seen:
            raise InputError(f"{path} is given twice, so its loci would count twice")
        seen.add(path.resolve())
    return formats[0]


def combine(parts: list[Spectra], paths: list[Path], notes: list[str]) -> Spectra:
    if len(parts) > 1:
        require_size(sum(map(len, parts)), max(part.counts.shape[1] for part in parts), "the inputs together")
        by_lengths = {part.lengths is None: path for part, path in zip(parts, paths, strict=True) if len(part)}
        if len(by_lengths) > 1:
            raise InputError(f"{by_lengths[False]} gives the lengths of its loci, but {by_lengths[True]} does not")
        if len({part.invariant_kept for part in parts}) > 1:
            notes.append("Some inputs lack their invariant loci, so those of the others are left out too.")
        if len({part.omitted for part in parts}) > 1:
            notes.append("Some inputs omit classes, so those are left out of the others too.")
        if max(Counter(name for part in parts for name in set(part.names)).values(), default=0) > 1:
            stems = [stem(path) for path in paths]
            labels = stems if len(set(stems)) == len(stems) else [str(path) for path in paths]
            parts = [_prefixed(part, label) for part, label in zip(parts, labels, strict=True)]
    spectra = Spectra.concatenate(parts)
    return replace(spectra, notes=tuple(dict.fromkeys([*notes, *spectra.notes])))


def _prefixed(spectra: Spectra, label: str) -> Spectra:
    places = spectra.coordinates
    return replace(
        spectra,
        pieces=spectra.pieces and _prefixed(spectra.pieces, label),
        coordinates=places and replace(places, contigs=f"{label}/" + places.contigs),
        names=[f"{label}/{name}" for name in spectra.names],
        four_gamete_failures=[f"{label}/{name}" for name in spectra.four_gamete_failures],
    )
