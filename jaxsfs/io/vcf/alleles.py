"""The two alleles of a SNP, in records that may list more: <NON_REF>, or an allele of samples that were removed."""

import re

import numpy as np
from numpy.typing import NDArray

from jaxsfs.io.vcf.fields import Fields, MalformedError

_FORMAT = 8
_COUNT = re.compile(rb"\d{1,10}|\.")


def two_allele_calls(fields: Fields, columns: NDArray[np.intp]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
    """Calls as in ``Fields.genotypes``, with the alleles in use as 0 and 1; and the records that use no others."""
    (alleles, _, bases), (calls, _) = fields.alleles(), fields.genotypes(columns)
    fields.refuse(calls.max((0, 1)) >= alleles, "a genotype names an allele that ALT lacks")
    sound = np.ones(len(alleles), bool)
    if len(wide := np.flatnonzero(alleles > 2)):
        own = calls[..., wide]
        used = np.stack([(own == allele).any((0, 1)) for allele in range(bases.shape[1])], 1)
        sound[wide] = _is_snp(used, bases[wide]) & (own.max((0, 1)) < bases.shape[1])
        calls[..., wide] = np.where(own >= 0, own > used.argmax(1), own)
    return calls, sound


def two_allele_reads(fields: Fields, columns: NDArray[np.intp]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The same for reads, as ``Fields.reads`` has them."""
    alleles, single, bases = fields.alleles()
    reads, sound = np.zeros((2, len(columns), len(alleles)), np.int64), alleles <= bases.shape[1]
    if (usual := alleles == 2).any():
        reads[..., usual] = fields.take(usual).reads(columns)
    for record in np.flatnonzero(sound & ~usual).tolist():
        own, listed = _reads(fields, record, columns, alleles[record]), bases[record, : alleles[record]]
        # Callers put stray reads under <NON_REF> without taking it for an allele.
        used = own.any(1) & ((listed > 0) | ~single[record])
        sound[record] = _is_snp(used, listed)
        reads[: min(used.sum(), 2), :, record] = own[used][:2]
    return reads, sound


def _is_snp(used: NDArray[np.bool_], bases: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (used.sum(-1) <= 2) & ~(used & (bases == 0)).any(-1)


def _reads(fields: Fields, record: int, columns: NDArray[np.intp], alleles: int) -> NDArray[np.int64]:
    """[allele, column], from a record with several ALT alleles."""
    tags, *samples = fields.text(record, _FORMAT, -1).split(b"\t")
    reads = np.zeros((alleles, len(columns)), np.int64)
    for place, column in enumerate(columns.tolist()):
        values = dict(zip(tags.split(b":"), samples[column].split(b":"), strict=False))
        names = (b"RD", b"AD") if b"RD" in values else (b"AD",) if b"AD" in values else (b"RO", b"AO")
        counts = b",".join(values.get(name, b".") for name in names).split(b",")
        if set(counts) != {b"."}:
            if len(counts) != alleles or not all(map(_COUNT.fullmatch, counts)):
                cause = f"the read counts are malformed: each of the {alleles} alleles needs one whole number"
                raise MalformedError(fields.lines[record], cause)
            reads[:, place] = [0 if count == b"." else int(count) for count in counts]
    return reads
