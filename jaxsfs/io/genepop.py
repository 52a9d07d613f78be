"""Genepop files, and DIYABC's kind of them, with locus types and sequences."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.markers import (
    BASES,
    MAX_INDIVIDUALS,
    UNKNOWN,
    Markers,
    Microsatellite,
    require_marker_size,
    require_sequence_size,
)
from jaxsfs.data.snps import require_kind
from jaxsfs.io.allele_widths import AlleleWidths, is_unclear
from jaxsfs.io.bases import encode_bases
from jaxsfs.io.diyabc.snps import read_tags
from jaxsfs.io.text import Line, fault, filled_lines, place, some

_FIELD = re.compile(r'<[^<>]*>|[^\s,;|"]+')
_GENOTYPE = re.compile(r"\d{1,6}|<\s*\[.*>", re.ASCII)
_POP = re.compile(r'"?pop\b[\s,;|":]*(.*?)"?', re.IGNORECASE)
_TYPE = re.compile(r"<\s*(\w)\s*>")
_SEQUENCES = re.compile(r"<\s*\[([^\[\]]*)\]\s*(?:\[([^\[\]]*)\]\s*)?>")
_MOST_OPENING_LINES = 50_000


class Column(NamedTuple):
    """A locus as a file has it. ``kind`` is None if the file does not say.

    ``written`` is the number of copies in each individual's field, and ``alleles`` are lengths or bases.
    """

    name: str
    kind: str | None
    written: NDArray[np.int8]
    called: NDArray[np.bool_]
    alleles: NDArray

    @property
    def is_sequence(self) -> bool:
        return self.alleles.ndim == 3


class MarkerFile(NamedTuple):
    """For each individual its name, its sample's label, and where it stands; and the loci."""

    path: Path
    names: list[str]
    labels: list[str]
    places: list[str]
    columns: list[Column]
    males_per_female: float | None
    notes: list[str]


def read_genepop(path: Path) -> MarkerFile:
    opening, blocks = _sections(path)
    rows = [(number, *_individual(line)) for _, _, block in blocks for number, line in block]
    count = Counter(len(fields) for _, _, fields in rows).most_common(1)[0][0]
    for number, name, fields in rows:
        if len(fields) != count:
            raise fault(
                path, number, f"{name[:40]} has {len(fields):,} genotypes, where most individuals have {count:,}"
            )
    with located(str(path)):
        require_marker_size(len(rows), count)
    title, loci = _locus_names(path, opening, count, blocks[0][0])
    tags = {name: value for number, line in title for name, (_, value) in read_tags(path, number, line).items()}
    numbers, names, table = zip(*rows, strict=True)
    widths = AlleleWidths([set(fields) for fields in zip(*table, strict=True)])
    places = [place(path, number) for number in numbers]
    columns, alignments, short = [], 0, []
    for (name, kind), *fields in zip(loci, *table, strict=True):
        is_sequence = "".join(fields).count("<") > len(fields) / 2
        alignments += is_sequence
        if is_sequence:
            columns.append(Column(name, kind, *_sequences(name, fields, places, alignments)))
            continue
        with located(f"{places[0]}: at {name}"):
            digits = widths.digits(set(fields), kind)
        columns.append(Column(name, kind, *_lengths(name, fields, places, digits)))
        short += [name] * (digits == 2)
    notes = [f"{path} has two digits for an allele at {some(short)}, which were taken as its length."] * bool(short)
    notes += [f"{path} seems to have no title: its first line was taken as a locus."] * (
        not title and opening[0][0] == 1
    )
    notes += [f"The first {len(title)} lines of {path} were taken as its title."] * (len(title) > 1)
    labels = [label for label, (_, _, block) in zip(_labels(blocks, iter(names)), blocks, strict=True) for _ in block]
    return MarkerFile(path, list(names), labels, places, columns, tags.get("males_per_female"), notes)


_Block = tuple[int, str, list[Line]]  # a POP line's number and label, and the individuals' lines


def _sections(path: Path) -> tuple[list[Line], list[_Block]]:
    opening, blocks = list[Line](), list[_Block]()
    for count, (number, line) in enumerate(_unwrapped(filled_lines(path))):
        if count - len(opening) > 2 * MAX_INDIVIDUALS:  # each may have a POP line of its own
            raise fault(path, number, f"the data are past the limit of {MAX_INDIVIDUALS:,} individuals")
        if blocks and (label := _pop_label(line)) is not None:
            blocks.append((number, label, []))
        elif blocks:
            blocks[-1][2].append((number, line))
        elif opening[1:] and (label := _pop_label(opening[-1][1])) is not None and _is_individual(line):
            blocks.append((opening.pop()[0], label, [(number, line)]))
        elif len(opening) < _MOST_OPENING_LINES:
            opening.append((number, line))
        else:
            break
    if not blocks:
        raise fault(path, 1, "a Genepop file has a title, the loci's names, and then each sample under a line 'POP'")
    if empty := [number for number, _, block in blocks if not block]:
        raise fault(path, empty[0], "no individuals follow this POP")
    return opening, blocks


def _unwrapped(lines: Iterable[Line]) -> Iterator[Line]:
    """Each individual on one line, where its genotypes go on over several."""
    number, parts, begun = 0, list[str](), False
    for own, line in lines:
        if begun and _goes_on(parts[0], line):
            parts += [line] if parts[1:] or "," in parts[0] else [",", line]
            continue
        if parts:
            yield number, " ".join(parts)
        begun = begun or (bool(parts) and _pop_label(line) is not None)
        number, parts = own, [line]
    if parts:
        yield number, " ".join(parts)


def _goes_on(first: str, line: str) -> bool:
    """Whether the line has only further genotypes of the individual who begins on the line ``first``."""
    if "," in line or not all(map(_GENOTYPE.fullmatch, _FIELD.findall(line))) or _pop_label(first) is not None:
        return False
    return "," in first or not _is_individual(first)  # a comma that ends a line is stripped, which leaves a name


def _pop_label(line: str) -> str | None:
    match = _POP.fullmatch(line)
    named_pop = match and _is_individual(line) and ("," in line or len(_individual(line)[1]) > 1)
    return match[1] if match and not named_pop else None


def _individual(line: str) -> tuple[str, list[str]]:
    name, *rest = (
        line.split(",", 1)
        if "," in line
        else re.split(r"[\t;|]" if re.search("[\t;|]", line) else " ", line, maxsplit=1)
    )
    return name.strip(' \t";|\xa0'), _FIELD.findall("".join(rest))


def _is_individual(line: str) -> bool:
    fields = _individual(line)[1]
    return 2 * sum(bool(_GENOTYPE.fullmatch(field)) for field in fields) > len(fields) - 1 >= 0


def _locus_names(
    path: Path, opening: list[Line], count: int, end: int
) -> tuple[list[Line], list[tuple[str, str | None]]]:
    """The title's lines, and the last ``count`` names, which stand one on a line or several, with their types."""
    title, loci = list(opening), list[tuple[str, str | None]]()
    while title and len(loci) < count:
        number, line = title.pop()
        names = re.sub(r'(?<![\s,;|"])[\s,;|"]+(?=<\s*\w\s*>)', " ", line)
        for entry in reversed([entry for entry in re.split("[,;\t|]", names) if entry.strip('" ')]):
            with located(place(path, number)):
                kind = require_kind(tag[1]) if (tag := _TYPE.search(entry)) else None
            loci.append((_TYPE.sub("", entry).strip('" '), kind))
    if len(loci) != count or any("<" in name for name, _ in loci) or (title[1:] and _TYPE.search(title[-1][1])):
        raise fault(path, end, f"the individuals have {count:,} genotypes, but another number of loci is named above")
    return title, loci[::-1]


def _labels(blocks: list[_Block], everyone: Iterator[str]) -> list[str]:
    """A POP line's own, or the name that all its individuals share, or a number."""
    names = [set(islice(everyone, len(block))) for _, _, block in blocks]
    labels = [
        label or (min(own) if len(own) == 1 < len(block) else "")
        for (_, label, block), own in zip(blocks, names, strict=True)
    ]
    counts = Counter(labels)
    return [label if label and counts[label] == 1 else f"P{i}" for i, label in enumerate(labels, 1)]


def _lengths(name: str, fields: Sequence[str], places: list[str], digits: int) -> tuple[NDArray, NDArray, NDArray]:
    distinct = {field: i for i, field in enumerate(dict.fromkeys(fields))}
    for field in distinct:
        if not (field.isascii() and field.isdecimal()) or len(field) > 6 or is_unclear(field, digits):
            cause = f"the genotype at {name} is {field[:20]!r}, not {digits} digits an allele (0 if missing)"
            raise InputError(f"{places[fields.index(field)]}: {cause}")
    which = np.fromiter(map(distinct.__getitem__, fields), np.intp)
    written = np.array([1 + (len(field) > digits) for field in distinct], np.int8)[which]
    codes = np.array(list(map(int, distinct)), np.int32)[which]
    first, second = np.divmod(codes, 10**digits)
    alleles = np.stack([np.where(written == 2, first, second), np.where(written == 2, second, 0)], 1)
    return written, alleles > 0, alleles


def _sequences(name: str, fields: Sequence[str], places: list[str], loci: int) -> tuple[NDArray, NDArray, NDArray]:
    """``loci`` counts those of sequences so far, for the limit on their size."""
    copies = []
    for field, origin in zip(fields, places, strict=True):
        if not (match := _SEQUENCES.fullmatch(field)):
            raise InputError(
                f"{origin}: the genotype at {name} is {field[:20]!r}, not <[ACGT]>, <[ACGT][ACGT]> or <[]>"
            )
        with located(f"{origin}: at {name}"):
            copies.append([encode_bases(text) for text in match.groups() if text is not None])
    sizes = Counter(len(copy) for own in copies for copy in own if len(copy))
    sites = sizes.most_common(1)[0][0] if sizes else 1
    with located(f"{places[0]}: at {name}"):
        require_sequence_size(loci, len(fields), sites)
    alleles = np.full((len(fields), 2, sites), UNKNOWN, np.int8)
    for row, own, origin in zip(alleles, copies, places, strict=True):
        for side, copy in enumerate(own):
            if len(copy) not in (0, sites):
                raise InputError(f"{origin}: a sequence at {name} has {len(copy):,} sites, where most have {sites:,}")
            row[side, : len(copy)] = copy
    return np.array(list(map(len, copies)), np.int8), (alleles != UNKNOWN).any(2), alleles


def genepop_lines(markers: Markers) -> Iterator[str]:
    """DIYABC's kind, which for microsatellites alone other programs read too."""
    letters, columns = np.frombuffer(BASES.encode(), "S1"), []
    for locus in markers.loci:
        if isinstance(locus, Microsatellite):
            alleles = locus.alleles * locus.called
            if (alleles[locus.called] < 1).any() or alleles.max() > 999:
                raise InputError(
                    f"locus {locus.name} has alleles outside 1 to 999, which Genepop cannot hold; allow fewer states"
                )
            copies, form = [[f"{allele:03}" for allele in pair] for pair in alleles.tolist()], "{}"
        else:
            texts = np.ascontiguousarray(letters[locus.alleles]).view(f"S{locus.sites}")[..., 0]
            copies = [[f"[{text.decode()}]" for text in pair] for pair in np.where(locus.called, texts, b"")]
            form = "<{}>"
        counts = np.where(locus.ploidy, locus.ploidy, locus.ploidy.max(initial=1))
        columns.append([form.format("".join(pair[:count])) for pair, count in zip(copies, counts, strict=True)])
    yield f"Written by jaxsfs <NM={markers.males_per_female:.10g}NF>"
    yield from (f"{_plain(locus.name)} <{locus.kind}>" for locus in markers.loci)
    for sample, label in enumerate(markers.labels):
        yield f"POP {_plain(label)}"
        for i in np.flatnonzero(markers.samples == sample):
            yield " ".join([_plain(markers.names[i]), ",", *(column[i] for column in columns)])


def _plain(name: str) -> str:
    return re.sub(r'[\s,;|"<>]+', "_", name)
