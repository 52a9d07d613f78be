"""DIYABC's IndSeq and PoolSeq files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jaxsfs._runtime.errors import InputError, located
from jaxsfs.data.snps import KINDS, MAX_DEPTH, MAX_LOCI, UNCALLED, Design, Individuals, Snps, require_kind, require_size
from jaxsfs.io.cells import split_cells, table_lines
from jaxsfs.io.chromosomes import chromosome_kinds
from jaxsfs.io.samples import label_key, sex_code
from jaxsfs.io.text import SEPARATORS, Line, fault, numbered_lines, place, some

_MISSING = 9
_TITLE_LINES = 50
_TO_BLANKS = str.maketrans(dict.fromkeys('\t,;|"', " "))
_TAG = re.compile(r"<\s*(NM|MAF|MAC|MRC)\b([^<>]*)(>?)", re.IGNORECASE)
_NUMBER = r"(\d{1,9}(?:[.,]\d*)?(?:e[-+]?\d{1,2})?|[.,]\d+)"
_COUNT = r"=(\d{1,9})(?:\.0*)?"
_TAG_VALUES = {"NM": rf"={_NUMBER}(?:NF)?", "MAF": rf"={_NUMBER}", "MAC": _COUNT, "MRC": _COUNT}
_TAG_FIELDS = {"NM": "males_per_female", "MAF": "maf", "MAC": "mac", "MRC": "mrc"}
_WHOLE = re.compile(r"(?<=\d)\.00?(?!\S)")  # pandas writes 2.0 in a column that has a gap


@dataclass(frozen=True)
class Settings:
    """The filters and the sex ratio. None leaves the choice to the file's title, or to the default."""

    maf: float | None = None
    mrc: int | None = None
    males_per_female: float | None = None
    mac: int | None = None
    call_rate: float | None = None
    sample_call_rate: float | None = None

    def apply(self, snps: Snps) -> Snps:
        given = {name: value for name, value in vars(self).items() if value is not None}
        unused = {"mrc": 1} if snps.design.depths is None else {"maf": 0, "mac": 1}  # each with its default
        notes = [
            f"{name.upper()} has no effect on these data." for name, idle in unused.items() if given.pop(name, 0) > idle
        ]
        return replace(snps, design=replace(snps.design, **given), notes=[*snps.notes, *notes])


def read_diyabc_snps(path: Path) -> Snps:
    """All the loci of a file, with its title's settings."""
    lines, tags = table_lines(numbered_lines(path, errors="replace")), dict[str, tuple[int, float]]()
    for _, (number, line) in zip(range(_TITLE_LINES), lines, strict=False):
        words = line.translate(_TO_BLANKS).split()
        opening = [word.upper() for word in words[:3]]
        if opening == ["IND", "SEX", "POP"]:
            snps = _read_individuals(path, number, line, words[3:], lines)
            break
        if opening[:1] == ["POOL"] and re.search(r":\s*\d|POP_NAME", line, re.IGNORECASE) and "<" not in line:
            snps = _read_pools(path, number, line, lines)
            break
        tags |= read_tags(path, number, line)
    else:
        cause = "a DIYABC SNP file has a title, then a line that starts with 'IND SEX POP' or 'POOL'"
        raise fault(path, 1, cause)
    for name, (number, value) in tags.items():
        with located(place(path, number)):
            snps = Settings(**{name: int(value) if name in ("mac", "mrc") else value}).apply(snps)  # type: ignore[arg-type]
    return snps


def read_tags(path: Path, number: int, title: str) -> dict[str, tuple[int, float]]:
    tags = {}
    for tag in _TAG.finditer(title):
        name, value = tag[1].upper(), "".join(tag[2].split())
        if match := tag[3] and re.fullmatch(_TAG_VALUES[name], value, re.IGNORECASE):
            tags[_TAG_FIELDS[name]] = number, float(match[1].replace(",", "."))
        elif not (name == "MAF" and re.fullmatch(r"=[A-Za-z]*", value)):  # "hudson" means no filter
            raise fault(path, number, f"cannot read {tag[0][:40]!r}; tags look like <NM=1.5NF>, <MAF=0.05> and <MRC=5>")
    return tags


def _read_individuals(path: Path, first: int, heading: str, letters: list[str], lines: Iterator[Line]) -> Snps:
    with located(place(path, first)):
        kinds, notes = _locus_kinds(letters, path)
    # Names may hold blanks only where something else separates the columns.
    separator = next((mark for mark in "\t;,|" if mark in heading[:30]), None)
    margin = SEPARATORS if heading[0] in SEPARATORS else ""  # empty first columns
    numbers, people, rows = [], [], list[NDArray[np.int8]]()
    for number, line in lines:
        with located(place(path, number)):
            require_size(len(rows) + 1, len(kinds))
            person, calls = _read_person(line.lstrip(margin), separator, len(kinds))
        numbers.append(number)
        people.append(person)
        rows.append(calls)
    if not rows:
        raise fault(path, first, "no individuals follow")
    names, sexes, labels = zip(*people, strict=True)
    if "" in labels:
        raise fault(path, numbers[labels.index("")], "this individual has no sample under POP")
    spelled: dict[str, str] = {}
    samples = [spelled.setdefault(label_key(label), label) for label in labels]
    order = {label: i for i, label in enumerate(spelled.values())}
    respelled = [f"{label} as {own}" for label, own in dict(zip(labels, samples, strict=True)).items() if label != own]
    individuals = Individuals(names, np.array(list(map(sex_code, sexes))), np.array([order[x] for x in samples]))
    genotypes = np.stack(rows)
    genotypes[genotypes == _MISSING] = UNCALLED
    ploidy = individuals.ploidy(kinds)
    if (excess := genotypes > ploidy).any():
        row, locus = np.unravel_index(excess.argmax(), excess.shape)
        raise fault(
            path,
            numbers[row],
            f"{names[row]} has genotype {genotypes[row, locus]} at locus {locus + 1:,}, but an individual of sex"
            f" {sexes[row][:20]} has {ploidy[row, locus]} copies of a locus of type {kinds[locus]}",
        )
    with located(str(path)):
        snps = Snps.of_genotypes(list(order), individuals, kinds, genotypes)
    return replace(snps, notes=notes + [f"Read the sample {some(respelled)} in {path}."] * bool(respelled))


def _locus_kinds(headings: list[str], path: Path) -> tuple[NDArray[np.str_], list[str]]:
    """From the columns' headings, which are the loci's types or else their names; and what to tell the user."""
    if not headings:
        raise InputError(f"IND SEX POP is not followed by a type ({', '.join(KINDS)}) for each locus")
    # R and pandas number the columns that share a name: A, A.1, A.2.
    letters = {heading: re.sub(r"\.\d+$", "", heading) for heading in dict.fromkeys(headings)}
    if any(len(letter) == 1 and letter.isalpha() for letter in letters.values()):
        kinds = {heading: require_kind(letter) for heading, letter in letters.items()}
        return np.array([kinds[heading] for heading in headings]), []
    contigs = list(dict.fromkeys(re.sub(r"[:_]\d+\b.*", "", heading) for heading in letters))
    # X1 and X2 are how R names columns that had only numbers.
    for contig, kind in zip(contigs, chromosome_kinds(contigs), strict=True):
        if kind != "A" and contig not in letters:
            raise InputError(
                f"the loci on {contig[:40]} may not be autosomal; head each column with its type ({', '.join(KINDS)})"
            )
    return np.full(len(headings), "A"), [f"{path} gives its loci names, not types, so all were taken as autosomal."]


def _read_person(line: str, separator: str | None, loci: int) -> tuple[list[str], NDArray[np.int8]]:
    *person, rest = line.split(separator, 3)
    if line.startswith('"') or '"' in "".join(person):  # a quoted name may hold the separator
        cells = split_cells(line, separator or " ")
        person, rest = cells[:3], " ".join(cells[3:])
    if len(person) < 3:
        *person, rest = line.split(None, 3) if len(line.split(None, 3)) == 4 else ("", "", "", "")
    rest = _WHOLE.sub("", rest.translate(_TO_BLANKS)) if "." in rest else rest.translate(_TO_BLANKS)
    text = np.frombuffer(rest.encode("ascii", "replace"), np.int8)
    filled = text != ord(" ")
    row = text[filled] - np.int8(ord("0"))
    if (
        len(row) == loci
        and not (filled[1:] & filled[:-1]).any()
        and ((row >= 0) & (row <= 2) | (row == _MISSING)).all()
    ):
        return [field.strip('" ') for field in person], row
    words = rest.split()
    if len(words) != loci:
        raise InputError(f"after a name, a sex and a sample there are {len(words):,} genotypes, for {loci:,} loci")
    locus = next((i for i, word in enumerate(words) if word not in ("0", "1", "2", "9")), 0)
    raise InputError(f"the genotype at locus {locus + 1:,} is {words[locus][:20]!r}, not 0, 1, 2, or 9 for missing")


def _read_pools(path: Path, first: int, heading: str, lines: Iterator[Line]) -> Snps:
    words = re.sub(" ?: ?", ":", " ".join(heading.translate(_TO_BLANKS).split())).split()[1:]
    pools = [re.fullmatch(r"(.+):(\d{1,9})", word) for word in words if not word.upper().startswith("POP_NAME:H")]
    sizes = {pool[1]: int(pool[2]) for pool in pools if pool}
    if not pools or len(sizes) < len(pools):
        raise fault(path, first, "each pool needs its own name and its gene copies, as in north:200")
    shape = re.compile(rf"\s*(?:\d{{1,6}}\s+){{{2 * len(sizes) - 1}}}\d{{1,6}}\s*", re.ASCII)
    rows = []
    for number, line in lines:
        counts = line.translate(_TO_BLANKS)
        rows.append(_WHOLE.sub("", counts) if "." in counts else counts)
        if not shape.fullmatch(rows[-1]):
            cause = f"expected {2 * len(sizes)} read counts from 0 to {MAX_DEPTH:,}, two for each pool"
            raise fault(path, number, f"{cause}, but found {line[:80]!r}")
        if len(rows) > MAX_LOCI:
            raise fault(path, number, f"the loci are past the limit of {MAX_LOCI:,}")
    if not rows:
        raise fault(path, first, "no loci follow")
    reads = np.loadtxt(rows, np.int32, ndmin=2).T
    with located(place(path, first)):
        return Snps(Design.of_pools(sizes, len(rows), depth=reads[::2] + reads[1::2]), reads[::2])


def diyabc_lines(snps: Snps) -> Iterator[str]:
    """The lines of an IndSeq or PoolSeq file."""
    design = snps.design
    ratio = f"<NM={design.males_per_female:.10g}NF>"
    labels = ["_".join(label.translate(_TO_BLANKS).split()) for label in design.labels]
    if design.individuals is None or snps.genotypes is None:
        pools = " ".join(f"{label}:{size}" for label, size in zip(labels, design.copies[:, 0], strict=True))
        reads = np.stack([snps.counts, design.observations - snps.counts], 1).reshape(2 * len(labels), -1)
        opening = [f"{ratio} <MRC={design.mrc}>", f"POOL POP_NAME:HAPLOID_SAMPLE_SIZE {pools}"]
        return chain(opening, (" ".join(map(str, row)) for row in reads.T.tolist()))
    people, codes = design.individuals, np.array(["0", "1", "2", str(_MISSING)])
    names, order = ["_".join(name.split()) for name in people.names], np.argsort(people.samples, kind="stable")
    calls = snps.genotypes
    rows = (" ".join([names[i], people.sexes[i], labels[people.samples[i]], *codes[calls[i]].tolist()]) for i in order)
    title = f"{ratio} <MAF={design.maf:.10g}>" + f" <MAC={design.mac}>" * (design.mac > 1)
    return chain([title, " ".join(["IND SEX POP", *design.kinds.tolist()])], rows)
