"""How the SNPs of VCFs were sampled: from whole genomes or from tags, and all of them or a few."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.harmonic import harmonic
from jaxsfs.io.audit import positions
from jaxsfs.io.loci import CONTIG_SHIFT, MAX_POSITION, Options
from jaxsfs.io.stretches import Stretches
from jaxsfs.io.survey import Survey, all_list_invariant_sites, offsets
from jaxsfs.io.vcf.tags import UNMAPPED

_BETWEEN_TAGS, _TAG_CONTIG = 500, 1_000  # bases: the least distance, and the most length
_LEAST_DIVERSITY = 1e-5  # Watterson's θ per base; hardly any genome known has less
_MANY_CONTIGS, _MANY_SNPS, _PLENTY = 10, 30, 400
_NOTABLE_SHARE, _FEW_INVARIANT = 0.02, 0.1


class Sampling(NamedTuple):
    """The reasons are clauses for a message, and empty where they do not apply.

    Attributes
    ----------
    tags
        For each file, the tags that are its loci, if they are not whole contigs.
    unknown, thinned, variable_only
        Why the positions do not show how much was sequenced, why the SNPs seem thinned, and why the invariant loci
        seem absent though lengths are known.
    invariant_listed
        Whether the invariant loci are known though lengths are not.
    """

    tags: list[Stretches] | None = None
    unknown: str = ""
    thinned: str = ""
    variable_only: str = ""
    invariant_listed: bool = False


def find_sampling(surveys: list[Survey], options: Options) -> Sampling:
    """From what the files say, and with the audit from where the SNPs lie too."""
    listed = all_list_invariant_sites(surveys)
    stated = bool(listed or options.mask or options.bed or surveys[0].file.sequenced)
    snps = np.concatenate([survey.snps + offset for survey, offset in zip(surveys, offsets(surveys), strict=True)])
    counts = np.unique(snps >> CONTIG_SHIFT, return_counts=True)[1]
    found = _tags(surveys, snps, counts, options, stated=stated)
    if stated:
        found = found._replace(unknown="")
    if listed or not options.audit:
        return found

    if all(survey.file.tags for survey in surveys) and found.tags:
        spans = (np.searchsorted(survey.snps, own) for survey, own in zip(surveys, found.tags, strict=True))
        counts = np.concatenate([last - first for first, last in spans])
    elif found.invariant_listed or not found.unknown:
        declared = {name for survey in surveys for name in survey.names_of(survey.declared & survey.kept)}
        counts = np.pad(counts, (0, max(len(declared) - len(counts), 0)))
    if positions.one_snp_each(counts):
        return found._replace(thinned=f"each of {np.count_nonzero(counts):,} loci has one SNP")
    if distance := positions.thinning_distance(positions.distances(snps)):
        return found._replace(thinned=f"too few of them lie within {distance:,} bases of the next")
    if not (stated or found.unknown) and (unlisted := positions.unlisted_invariant(counts)) > _NOTABLE_SHARE:
        cause = "the header seems to list only the contigs that vary"
        # The number of invariant loci follows from the others' sites only if all mutate alike, so they must be few.
        return Sampling(unknown=cause) if unlisted > _FEW_INVARIANT else Sampling(variable_only=cause)
    return found


def implausible_diversity(snps: int, copies: int, bases: float) -> str:
    """Why so many SNPs cannot be all those of so many bases, as a clause; else nothing."""
    # A handful of SNPs may be all that a small population has, so it takes a longer stretch to doubt them.
    least = _LEAST_DIVERSITY * min(snps / _PLENTY, 1)
    if snps >= positions.ENOUGH_SNPS and snps < least * bases * harmonic(copies):
        return f"one SNP in {bases / snps:,.0f} bases is too few for whole genomes"
    if snps >= positions.ENOUGH_SNPS and snps > bases / 2:
        return "most bases hold a SNP, so the positions seem to be serial numbers"
    return ""


def _tags(
    surveys: list[Survey], snps: NDArray[np.int64], counts: NDArray[np.int64], options: Options, *, stated: bool
) -> Sampling:
    """``counts`` are the SNPs of each contig that has any."""
    lengths = np.concatenate([survey.lengths[survey.seen] for survey in surveys])
    if not len(lengths) or (lengths.all() and np.median(lengths) <= _TAG_CONTIG):
        return Sampling()  # if these are tags, the header gives their lengths
    if len(named := [own for survey in surveys if (own := _named_tags(survey))]) == len(surveys):
        number = sum(len(own.starts) for own in named)
        return Sampling(named if number > len(lengths) or lengths.any() else None, f"the IDs name {number:,} RAD tags")
    ends = [np.maximum(survey.lengths, survey.extents[2]) for survey in surveys]
    contig_ends = (snps & ~MAX_POSITION) + np.concatenate(ends)[snps >> CONTIG_SHIFT]
    if reach := options.audit and not stated and positions.cluster_reach(snps, contig_ends):
        cause = "the SNPs lie in short clusters, as in RAD, GBS or capture data"
        return Sampling([_clusters(survey, max(4 * reach, _BETWEEN_TAGS)) for survey in surveys], cause)
    # Many SNPs show about where a contig ends. A few may be on a tag, or anywhere on a chromosome.
    if (
        not lengths.all()
        and len(snps) < _MANY_SNPS * max(len(counts), 1)
        and (len(counts) >= _MANY_CONTIGS or not options.window)
    ):
        listed = not options.window and all(survey.declared.any() for survey in surveys)
        return Sampling(unknown="the header gives no lengths for the contigs", invariant_listed=listed)
    if programs := {survey.file.source for survey in surveys} - {""}:
        clusters = [_clusters(survey, _BETWEEN_TAGS) for survey in surveys]
        return Sampling(clusters, f"the header names {programs.pop()}, a program for RAD and GBS data")
    if {name for survey in surveys for name in survey.names_of(survey.seen)} == {UNMAPPED}:
        return Sampling(unknown=f"the only contig is {UNMAPPED}, on which unmapped tags lie end to end")
    return Sampling()


def _named_tags(survey: Survey) -> Stretches | None:
    if (tags := survey.file.tags) is None:
        return None
    return Stretches._make(part[survey.kept[tags.starts >> CONTIG_SHIFT]] for part in tags)


def _clusters(survey: Survey, distance: int) -> Stretches:
    """From the first SNP to the last of each run with none further than this from the next."""
    starts, ends = Stretches.union(survey.snps, survey.snps + distance)
    return Stretches(starts, ends - distance + 1)
