"""Which samples of a file form the population, and which the outgroup."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jaxsfs._runtime.errors import InputError
from jaxsfs.io.text import SEPARATORS, fault, open_text, some, split_fields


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
    """Finds samples by whole name, else by first word (a FASTA identifier), else ignoring case."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name.strip() for name in names]
        self.tables: list[dict[str, list[int]]] = [{}, {}, {}, {}]
        for i, name in enumerate(self.names):
            word = "".join(name.split()[:1])
            for table, key in zip(self.tables, (name, word, name.casefold(), word.casefold()), strict=True):
                table.setdefault(key, []).append(i)

    def find(self, name: str) -> list[int]:
        keys = [name.strip()] * 2 + [name.strip().casefold()] * 2
        return next((table[key] for table, key in zip(self.tables, keys, strict=True) if key in table), [])


def _label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip(" .").casefold()


def _population(popmap: Path, pop: str, lookup: _Lookup, path: Path, outgroup: list[int]) -> tuple[set[int], list[str]]:
    """Lines that name no sample of the file, as titles and headers do, assign nothing."""
    assigned: dict[int, str] = {}
    strangers = []
    wanted = _label_key(pop)
    with open_text(popmap) as text:
        for number, line in enumerate(text, 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            # Names may hold any of the separators, so take the one that yields a known sample.
            splits = [[*filter(None, split_fields(line, separator)), "", ""] for separator in SEPARATORS]
            known = [fields for fields in splits if fields[0] and lookup.find(fields[0])]
            if not known:
                strangers += [fields[0] for fields in splits if _label_key(fields[1]) == wanted][:1]
                continue
            sample, label = next((fields for fields in known if fields[1]), known[0])[:2]
            if not label:
                raise fault(popmap, number, f"sample {sample} has no population")
            for i in lookup.find(sample):
                if _label_key(assigned.setdefault(i, label)) != _label_key(label):
                    raise fault(popmap, number, f"sample {sample} is in both {assigned[i]} and {label}")
    if not assigned:
        raise InputError(
            f"no line of {popmap} starts with a sample of {path} ({some(lookup.names)});"
            " each line holds a sample, then its population"
        )
    members = {i for i, label in assigned.items() if _label_key(label) == wanted}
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
    if unlisted := [name for i, name in enumerate(lookup.names) if i not in assigned and i not in outgroup]:
        notes.append(f"Left out samples of {path} that {popmap} lacks: {some(unlisted)}.")
    return members, notes
