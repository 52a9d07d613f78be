"""Reading and writing SNP data in any supported format."""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from jaxsfs._runtime.errors import InputError, located
from jaxsfs._runtime.files import PathLike, atomic_path, require_writable
from jaxsfs.data.snps import Snps
from jaxsfs.data.upstream_filter import with_upstream_filter
from jaxsfs.io.diyabc.snps import Settings, diyabc_lines, read_diyabc_snps
from jaxsfs.io.selection import LocusChoice
from jaxsfs.io.text import stem
from jaxsfs.io.vcf.snps import VcfSnps, popmap_lines, vcf_lines
from jaxsfs.io.vcf.source import is_vcf


def read_snps(
    path: PathLike,
    *,
    popmap: PathLike | None = None,
    samples: Sequence[str] | None = None,
    pools: Mapping[str, int] | None = None,
    contigs: Mapping[str, str] | None = None,
    loci: int | Mapping[str, int] | LocusChoice | None = None,
    maf: float | None = None,
    mac: int | None = None,
    mrc: int | None = None,
    call_rate: float | None = None,
    sample_call_rate: float | None = None,
    detect_filter: bool = True,
    males_per_female: float | None = None,
) -> Snps:
    """Read and filter a DIYABC IndSeq or PoolSeq file, or a VCF or BCF.

    Parameters
    ----------
    popmap
        For a VCF: lines of a sample, its population and perhaps its sex. By default NAME.popmap beside NAME.vcf.
    samples
        For a VCF: the populations to use, in order.
    pools
        For a VCF of pools: the gene copies of each.
    contigs
        For a VCF: the locus type (A, H, X, Y or M) of contigs that are not named for it.
    loci
        How many to use, autosomal or by type, spread evenly over those that pass the filter. By default all.
    maf, mac, mrc, males_per_female
        These replace the tags in a DIYABC file's title. The default is 0 for ``maf``, and 1 for the others.
    call_rate, sample_call_rate
        The least share of individuals called at a locus: over all samples, and within each.
    detect_filter
        Adopt a stricter filter of rare alleles than is stated, if the data show that they have passed one.
    """
    path, settings = Path(path), Settings(maf, mrc, males_per_female, mac, call_rate, sample_call_rate)
    if not isinstance(loci, LocusChoice):
        loci = LocusChoice(loci if loci is None or isinstance(loci, Mapping) else {"A": loci})
    if is_vcf(path):
        popmap = popmap_beside(path) if popmap is None and popmap_beside(path).exists() else popmap
        vcf = VcfSnps(path, None if popmap is None else Path(popmap), samples, pools, contigs or {})
        snps = vcf.read(settings, loci)
        whole = vcf.all_columns() if detect_filter else None
    elif any(option is not None for option in (popmap, samples, pools, contigs)):
        raise InputError(f"popmap, samples, pools and contigs are for a VCF, which {path} is not")
    else:
        snps, whole = settings.apply(read_diyabc_snps(path)), None
    if detect_filter:
        with located(str(path)):
            snps = with_upstream_filter(snps, whole)
    return loci.apply(snps, str(path))


def write_snps(snps: Snps, path: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write a VCF if ``path`` ends in .vcf or .vcf.gz, and a DIYABC file otherwise. Returns the files written.

    Genotypes in NAME.vcf get their population map, NAME.popmap.
    """
    path = Path(path)
    as_vcf = path.name.lower().endswith((".vcf", ".vcf.gz"))
    contents: dict[Path, Iterable[str]] = {path: vcf_lines(snps) if as_vcf else diyabc_lines(snps)}
    if as_vcf and snps.genotypes is not None:
        contents[popmap_beside(path)] = popmap_lines(snps.design)
    for target in contents:
        require_writable(target, overwrite=overwrite)
    for target, lines in contents.items():
        opener = gzip.open if target.suffix.lower() == ".gz" else open
        with atomic_path(target, overwrite=overwrite) as temporary, opener(temporary, "wt", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
    return list(contents)


def popmap_beside(vcf: Path) -> Path:
    return vcf.with_name(f"{stem(vcf)}.popmap")
