"""Which samples of a file form which population, and which the outgroup."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.cells import split_cells, table_lines
from jaxsfs.io.text import SEPARATORS, fault, numbered_lines, plain, some


class Chosen(NamedTuple):
    """Positions among a file's samples, and what to tell the user."""

    ingroup: list[int]
    outgroup: list[int]
    notes: list[str]


@dataclass(frozen=True)
class Selection:
    """The user's choice of samples."""

    outgroup: str | None
    popmap: Path | None
    pop: str | None

    def choose(self, names: Sequence[str], path: Path) -> Chosen:
        """Apply the choice to the samples of ``path``."""
        lookup = _Lookup(names)
        outgroup = [] if self.outgroup is None else lookup.find(self.outgroup)
        if self.outgroup is not None and not outgroup:
            raise InputError(f"unknown outgroup {self.outgroup!r}: {path} has {some(lookup.names)}")
        members, notes = set(range(len(names))), list[str]()
        if self.popmap is not None and self.pop is not None:
            members, notes = _population(self.popmap, self.pop, lookup, path, outgroup)
        ingroup = sorted(members - set(outgroup))
        if not ingroup:
            raise InputError(f"{path} has no sample besides the outgroup")
        return Chosen(ingroup, outgroup, notes)


class _Lookup:
    """Finds samples by whole name, else by first word (a FASTA identifier), else ignoring case and typography."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name.strip() for name in names]
        self.tables: list[dict[str, list[int]]] = [{}, {}, {}, {}]
        for i, name in enumerate(self.names):
            word = "".join(name.split()[:1])
            for table, key in zip(self.tables, (name, word, label_key(name), label_key(word)), strict=True):
                table.setdefault(key, []).append(i)

    def find(self, name: str) -> list[int]:
        keys = [name.strip()] * 2 + [label_key(name)] * 2
        return next((table[key] for table, key in zip(self.tables, keys, strict=True) if key in table), [])


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", plain(label)).strip(" .").casefold()


class PopulationMap(NamedTuple):
    """By position among a file's samples: the population, and the field after it. Both follow the map's order.

    ``strangers`` are the first two fields of the lines that name no such sample, under each separator.
    """

    labels: dict[int, str]
    extras: dict[int, str]
    strangers: list[list[list[str]]]


def read_popmap(popmap: Path, names: Sequence[str], path: Path) -> PopulationMap:
    """Lines that name no sample of the file at ``path``, as titles and headers do, assign nothing."""
    lookup, found = _Lookup(names), PopulationMap({}, {}, [])
    gaps = []
    for number, line in table_lines(numbered_lines(popmap)):
        if line.startswith("#"):
            continue
        # Names may hold any of the separators, so take the one that yields a known sample.
        cells = [split_cells(line.lstrip(SEPARATORS), separator) for separator in SEPARATORS]
        splits = [[*filter(None, own), "", "", ""] for own in cells]
        known = [fields for fields in splits if fields[0] and lookup.find(fields[0])]
        if not known:
            found.strangers.append([fields[:2] for fields in splits])
            continue
        sample, label, extra = next((fields for fields in known if fields[1]), known[0])[:3]
        if not label:
            raise fault(popmap, number, f"sample {sample} has no population")
        if not extra and any(own[:3] == [sample, "", label] for own in cells):
            gaps.append((number, sample))
        for i in lookup.find(sample):
            found.extras[i] = extra
            if label_key(found.labels.setdefault(i, label)) != label_key(label):
                raise fault(popmap, number, f"sample {sample} is in both {found.labels[i]} and {label}")
    # Two separators in a row only align the columns, unless other lines have a third.
    if gaps and any(found.extras.values()):
        raise fault(popmap, gaps[0][0], f"sample {gaps[0][1]} has no population")
    if not found.labels:
        raise InputError(
            f"no line of {popmap} starts with a sample of {path} ({some(lookup.names)});"
            " each line holds a sample, then its population"
        )
    return found


def strangers_of(popmap: PopulationMap, labels: Sequence[str]) -> list[str]:
    """The map's members of these populations that the file lacks."""
    wanted = set(map(label_key, labels))
    matches = ([name for name, label in splits if label_key(label) in wanted] for splits in popmap.strangers)
    return [names[0] for names in matches if names]


def sex_code(text: str) -> str:
    """M, F, or 9 for anything else."""
    return {"m": "M", "male": "M", "f": "F", "female": "F"}.get(text.strip().casefold(), "9")


def _population(popmap: Path, pop: str, lookup: _Lookup, path: Path, outgroup: list[int]) -> tuple[set[int], list[str]]:
    found = read_popmap(popmap, lookup.names, path)
    assigned, strangers, wanted = found.labels, strangers_of(found, [pop]), label_key(pop)
    members = {i for i, label in assigned.items() if label_key(label) == wanted}
    if not members:
        labels = some(sorted(set(assigned.values())), 20)
        raise InputError(f"unknown population {pop!r}: {popmap} puts the samples of {path} in {labels}")
    kept = sorted({assigned[i] for i in members})
    others = sorted(set(assigned.values()) - set(kept))
    notes = [
        f"Kept the {len(members - set(outgroup)):,} samples labelled {' or '.join(kept)}"
        + (f"; the other labels are {some(others, 20)}." if others else ".")
    ]
    if strangers:
        notes.append(f"Samples of {pop} in {popmap} that {path} lacks: {some(strangers)}.")
    placed = {*assigned, *outgroup}
    if unlisted := [name for i, name in enumerate(lookup.names) if i not in placed]:
        notes.append(f"Left out samples of {path} that {popmap} lacks: {some(unlisted)}.")
    return members, notes
