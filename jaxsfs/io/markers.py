"""Microsatellites and sequences from Genepop and FASTA files, matched by individual."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located, require_count
from jaxsfs._runtime.files import PathLike, atomic_path
from jaxsfs.data.markers import UNKNOWN, Alignment, Locus, Markers, Microsatellite, require_marker_size
from jaxsfs.data.sites import MISSING
from jaxsfs.data.snps import MAX_SAMPLES, require_kind
from jaxsfs.io.alignments.sequences import is_alignment, read_sequences
from jaxsfs.io.genepop import Column, MarkerFile, genepop_lines, read_genepop
from jaxsfs.io.samples import label_key, read_popmap
from jaxsfs.io.text import opening_lines, some, stem

_HAPLOID_KINDS = "HYM"
_COPY_SUFFIX = re.compile(r"[_.\-/ ]?[ab]$|[_.\-/ ][012]$", re.IGNORECASE)


@dataclass(frozen=True)
class Group:
    """Where a group's loci are. With a ``motif`` they are microsatellites, and without one sequences.

    Attributes
    ----------
    file
        A Genepop file; or FASTA alignments, each one locus with a record for each gene copy.
    motif, states
        One number, or one for each locus by name.
    loci
        The names of those to use; by default all of the file's of that sort.
    kind
        The type (A, H, X, Y or M) of loci that the file does not tag. FASTA needs it.
    """

    file: PathLike | Sequence[PathLike]
    motif: int | Mapping[str, int] | None = None
    states: int | Mapping[str, int] = 40
    loci: Sequence[str] | None = None
    kind: str | None = None


class Use(NamedTuple):
    """What is known of a locus apart from its file. ``origin`` is where that is said."""

    group: int
    kind: str | None
    motif: int | None
    states: int
    origin: str


def read_markers(
    groups: Group | Sequence[Group],
    *,
    popmap: PathLike | None = None,
    samples: Sequence[str] | None = None,
    males_per_female: float | None = None,
) -> Markers:
    """Read groups of loci, which are numbered from 1. Individuals of one sample and name are the same in every file.

    Parameters
    ----------
    popmap
        Lines of an individual and its population. FASTA needs it, and in Genepop it replaces the POP lines.
    samples
        The populations to use, in order; by default all, by first appearance.
    males_per_female
        This replaces a title's ``<NM=...NF>``. The default is 1.
    """
    files: dict[Path, MarkerFile] = {}
    uses: dict[tuple[Path, int], Use] = {}
    for number, group in enumerate([groups] if isinstance(groups, Group) else groups, 1):
        many = isinstance(group.file, Sequence) and not isinstance(group.file, str)
        paths = list(map(Path, group.file if many else [group.file]))  # type: ignore[arg-type]
        files |= {path: _read_file(path, popmap) for path in paths if path not in files}
        with located(f"group {number}"):
            for key, use in _choose(group, number, [files[path] for path in paths]).items():
                if uses.setdefault(key, use) is not use:
                    raise InputError(
                        f"locus {files[key[0]].columns[key[1]].name} is in group {uses[key].group} already"
                    )
    return _assemble(files, uses, samples, males_per_female)


def read_described(path: Path, uses: Sequence[Use], males_per_female: float | None = None) -> Markers:
    """A Genepop file whose loci a DIYABC header describes by position. Those of group 0 are not used."""
    file = read_genepop(path)
    if len(uses) != len(file.columns):
        raise InputError(f"{uses[0].origin}: {len(uses):,} loci are described, but {path} has {len(file.columns):,}")
    for use, column in zip(uses, file.columns, strict=True):
        if column.is_sequence != (use.motif is None):
            sort = "sequences" if column.is_sequence else "microsatellites"
            raise InputError(f"{use.origin}: in {path} this locus, {column.name}, has {sort}")
    return _assemble({path: file}, {(path, i): use for i, use in enumerate(uses) if use.group}, None, males_per_female)


def write_markers(markers: Markers, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write DIYABC's kind of Genepop file."""
    with atomic_path(path, overwrite=overwrite) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in genepop_lines(markers))
    return Path(path)


def _read_file(path: Path, popmap: PathLike | None) -> MarkerFile:
    is_fasta = is_alignment(opening_lines(path))
    if is_fasta and popmap is None:
        raise InputError(f"{path} needs a population map: lines of a sequence's name and its population")
    file = _read_fasta(path) if is_fasta else read_genepop(path)
    if popmap is None:
        return file
    # The map may name individuals whose sequences are NAME_1 and NAME_2, or NAMEa and NAMEb.
    stems = [_COPY_SUFFIX.sub("", name) for name in file.names] if is_fasta else []
    found = read_popmap(Path(popmap), [*file.names, *stems], path).labels
    rank = {label: place for place, label in enumerate(dict.fromkeys(map(label_key, found.values())))}
    labels = [found.get(i) or found.get(i + len(file.names), "") for i in range(len(file.names))]
    unlisted = [name for name, label in zip(file.names, labels, strict=True) if not label]
    notes = [f"Left out individuals of {path} that {popmap} lacks: {some(unlisted)}."] * bool(unlisted)
    rows = sorted(np.flatnonzero(labels).tolist(), key=lambda i: rank[label_key(labels[i])])
    columns = [Column._make([*column[:2], *(table[rows] for table in column[2:])]) for column in file.columns]
    names, labels, places = ([each[i] for i in rows] for each in (file.names, labels, file.places))
    return MarkerFile(path, names, labels, places, columns, file.males_per_female, file.notes + notes)


def _read_fasta(path: Path) -> MarkerFile:
    sequences = read_sequences(path)
    rows = np.stack(list(sequences.values()))
    alleles = np.full((len(rows), 2, rows.shape[1]), UNKNOWN, np.int8)
    alleles[:, 0] = np.where(rows == MISSING, UNKNOWN, rows)
    column = Column(stem(path), "", np.ones(len(rows), np.int8), (alleles != UNKNOWN).any(2), alleles)
    names = ["".join(name.split()[:1]) for name in sequences]
    names = names if len(set(names)) == len(names) else list(sequences)
    return MarkerFile(path, names, [], [f"{path}, sequence {name}" for name in names], [column], None, [])


def _choose(group: Group, number: int, files: list[MarkerFile]) -> dict[tuple[Path, int], Use]:
    sort = "sequences" if group.motif is None else "microsatellites"
    columns = {(file.path, i): column for file in files for i, column in enumerate(file.columns)}
    names = {key: column.name for key, column in columns.items() if column.is_sequence == (group.motif is None)}
    tables = [table for table in (group.loci, group.motif, group.states) if not isinstance(table, int | None)]
    present = set(names.values())
    if not names or (unknown := [name for table in tables for name in table if name not in present]):
        lack = f"no {sort} named {unknown[0]}, only {some(list(names.values()))}" if names else f"no {sort}"
        raise InputError(f"{some([str(file.path) for file in files])} has {lack}")
    uses, wanted = {}, present if group.loci is None else set(group.loci)
    for key, name in names.items():
        if name in wanted:
            if isinstance(group.motif, Mapping) and name not in group.motif:
                raise InputError(f"the motif of {name} is not given")
            if columns[key].kind == "" and group.kind is None:
                raise InputError(
                    f"give the locus type of {key[0]}: M for mitochondria or chloroplasts, or A, H, X or Y"
                )
            motif = group.motif[name] if isinstance(group.motif, Mapping) else group.motif
            states = group.states.get(name, Group.states) if isinstance(group.states, Mapping) else group.states
            uses[key] = Use(number, group.kind and require_kind(group.kind), motif, states, f"group {number}")  # type: ignore[arg-type]
    return uses


def _assemble(
    files: Mapping[Path, MarkerFile],
    uses: Mapping[tuple[Path, int], Use],
    samples: Sequence[str] | None,
    males_per_female: float | None,
) -> Markers:
    notes = [note for file in files.values() for note in file.notes]
    labels = _samples(list(files.values()), samples, notes)
    order = {label_key(label): place for place, label in enumerate(labels)}
    people = {path: _identities(file, order) for path, file in files.items()}
    everyone = sorted(dict.fromkeys(who for own in people.values() for who in own.values()), key=lambda who: who[0])
    require_marker_size(len(everyone), len(uses))
    rows, loci = {who: row for row, who in enumerate(everyone)}, list[Locus]()
    for (path, index), use in uses.items():
        column = files[path].columns[index]
        kind, *tables = _by_ploidy(column, use, files[path], notes)
        placed = [np.zeros((len(everyone), *table.shape[1:]), table.dtype) for table in tables]
        for whole, table in zip(placed, tables, strict=True):
            whole[[rows[who] for who in people[path].values()]] = table[list(people[path])]
        with located(use.origin):
            common = column.name, kind, use.group, *placed
            loci.append(Alignment(*common) if use.motif is None else Microsatellite(*common, use.motif, use.states))  # type: ignore[call-arg, arg-type]
    if unused := [c.name for path, file in files.items() for i, c in enumerate(file.columns) if (path, i) not in uses]:
        notes.append(f"Left out {len(unused):,} loci that are in no group: {some(unused)}.")
    ratios = {file.males_per_female for file in files.values()} - {None}
    if males_per_female is None and len(ratios) > 1:
        raise InputError("the files' titles give different sex ratios; state males_per_female")
    ratio = (next(iter(ratios)) if ratios else 1.0) if males_per_female is None else males_per_female
    numbers, names, _ = zip(*everyone, strict=True)
    return Markers(tuple(labels), names, np.array(numbers), tuple(_with_males(loci)), ratio, notes)  # type: ignore[arg-type]


def _samples(files: list[MarkerFile], wanted: Sequence[str] | None, notes: list[str]) -> list[str]:
    spelled: dict[str, str] = {}
    for file in files:
        own = {label_key(label): label for label in dict.fromkeys(file.labels)}
        if spelled and not spelled.keys() & own:
            raise InputError(
                f"the samples of {file.path} ({some(list(own.values()))}) are none of those before it"
                f" ({some(list(spelled.values()))}); give a population map, or names after POP"
            )
        spelled = spelled | own | spelled
    if unknown := [label for label in wanted or () if label_key(label) not in spelled]:
        raise InputError(f"unknown sample {unknown[0]!r}; the data have {some(list(spelled.values()), 20)}")
    keys = list(spelled if wanted is None else dict.fromkeys(map(label_key, wanted)))
    require_count(f"the number of samples in {some([str(file.path) for file in files])}", len(keys), 1, MAX_SAMPLES)
    if others := [label for key, label in spelled.items() if key not in keys]:
        notes.append(f"Left out the samples {some(others)}.")
    for file in files:
        present = set(map(label_key, set(file.labels)))
        if lacking := [spelled[key] for key in keys if key not in present]:
            notes.append(f"{file.path} has nobody from {some(lacking)}.")
    return [spelled[key] for key in keys]


def _identities(file: MarkerFile, order: Mapping[str, int]) -> dict[int, tuple[int, str, int]]:
    """By row of the file: the sample, the name, and how many before had both."""
    seen, found = Counter[tuple[int, str]](), {}
    for row, (label, name) in enumerate(zip(file.labels, file.names, strict=True)):
        if (sample := order.get(label_key(label))) is not None:
            found[row] = sample, name, seen[sample, name]
            seen[sample, name] += 1
    return found


def _by_ploidy(column: Column, use: Use, file: MarkerFile, notes: list[str]) -> tuple[str, NDArray, NDArray, NDArray]:
    """The locus's type, each individual's gene copies, which of them are called, and their alleles."""
    name, tagged, written, called, alleles = column
    typed, kind = called.any(1), tagged or use.kind or "A"
    if tagged and use.kind not in (None, tagged):
        notes.append(f"{name} has type {tagged}, as {file.path} says, and not {use.kind}.")
    if tagged is None and kind == "A" and typed.any() and (written[typed] == 1).all():
        kind = "H"
        notes.append(f"{name} is haploid, so it has type H.")
    if kind in _HAPLOID_KINDS:  # Genepop has these as homozygotes, or with a missing second allele
        wrong = called.all(1) & (alleles[:, 0] != alleles[:, 1]).reshape(len(alleles), -1).any(1)
        cause, ploidy = "are two different alleles", np.ones_like(written)
        alleles = np.where(called[:, :1].reshape(-1, *[1] * (alleles.ndim - 1)), alleles, alleles[:, ::-1])
        called = np.stack([typed, np.zeros_like(typed)], 1)
    else:
        diploid = kind == "A" and not column.is_sequence  # a sequence may be of one copy alone
        wrong, cause, ploidy = typed & (written == 1) & diploid, "is one allele", np.maximum(written, 1 + diploid)
    if wrong.any():
        raise InputError(f"{file.places[wrong.argmax()]}: there {cause} at {name}, which has type {kind}")
    return kind, ploidy.astype(np.int8), called, alleles


def _with_males(loci: list[Locus]) -> list[Locus]:
    """Those who are missing at every Y locus are taken for females."""
    males = np.any([locus.called[:, 0] for locus in loci if locus.kind == "Y"], 0)
    return [replace(locus, ploidy=locus.ploidy * males) if locus.kind == "Y" else locus for locus in loci]
