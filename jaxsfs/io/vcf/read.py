"""VCFs and tree sequences to spectra: a first pass, the audit, and another pass if the audit changes the count."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from jaxsfs.data.spectra import Spectra
from jaxsfs.io.audit.findings import filtered_classes, inbred_files, sex_linked_contigs
from jaxsfs.io.audit.rare_alleles import depletion_note, rarest_classes
from jaxsfs.io.audit.sampling import find_sampling
from jaxsfs.io.loci import Loci, Options, named, with_missing_rule
from jaxsfs.io.survey import Source, Survey
from jaxsfs.io.text import some
from jaxsfs.io.vcf.records import VcfFile
from jaxsfs.io.vcf.scan import LONG_CONTIG, LongContigError, Plan, Scan, scan
from jaxsfs.io.vcf.spectra import spectra_of

DEFAULT_WINDOW = 10_000
_SAMPLED_CELLS = 1_000_000  # genotypes that the audit looks at
_SINGLE_COPY = {"Y": "a Y chromosome", "W": "a W chromosome", "M": "mitochondria", "C": "plastids"}


def read_vcfs(paths: list[Path], options: Options, kind: type[Source] = VcfFile) -> list[Spectra]:
    """Read VCFs, or tree sequences, all cut in the same way."""
    notes, regions = options.notes, options.mask or options.bed
    files = [kind(path, options.selection, regions.contigs if regions else {}) for path in paths]
    for file in files:
        notes += file.chosen.notes
        if options.selection.pop is None:
            notes.append(f"All {len(file.chosen.ingroup):,} samples count as one population.")
    tags: list[Loci | None] = [None] * len(files)

    @cache
    def scan_file(index: int, plan: Plan) -> Scan:
        return scan(files[index], options, plan, tags[index], _SAMPLED_CELLS // len(files))

    def scan_all(plans: list[Plan]) -> list[Scan]:
        return [scan_file(index, plan) for index, plan in enumerate(plans)]

    def first_pass(plan: Plan) -> tuple[Plan, list[Scan]]:
        try:
            return plan, scan_all([plan] * len(files))
        except LongContigError:
            return first_pass(replace(plan, window=DEFAULT_WINDOW))

    rare = next(j for j in count() if j + 1 not in options.omitted)
    plan = Plan(options.window, "A" if options.audit else None, drop_samples=options.missing == "samples", rare=rare)
    plan, scans = first_pass(plan)
    if not any(len(own.tally.keys) for own in scans) and (other := _commonest_kind(scans, options)):
        plan, scans = first_pass(replace(plan, kind=other, one_copy=other in _SINGLE_COPY))
    plans, filtered = [plan] * len(files), 0
    if options.audit:
        plans = [replace(plan, left_out=sex_linked_contigs(own.survey)) for own in scans]
        scans = scan_all(plans)
        plans, filtered = _audited(plans, scans, notes)
    surveys = [own.survey for own in scans]

    sampling = find_sampling(surveys, options)
    if sampling.tags and not (options.window or regions):
        tags = [named(*own, survey.names) for own, survey in zip(sampling.tags, surveys, strict=True)]
        plans = [replace(plan, by_tag=True, window=None) for plan in plans]
    elif plan.window != options.window:
        notes.append(
            f"A contig's records span over {LONG_CONTIG:,} bases, so the loci are windows of {plan.window:,};"
            " choose others with --window or --bed."
        )
    scans = with_missing_rule(
        options,
        lambda drop_samples: scan_all([replace(plan, drop_samples=drop_samples) for plan in plans]),
        lambda scans: [own.tally for own in scans],
    )
    if not (options.folded or files[0].chosen.outgroup or all(own.polarised for own in scans)):
        notes.append("Neither an outgroup nor the AA tag gives the ancestral state, so the spectra are folded.")
    parts = spectra_of(scans, options, plans[0].window, tags, sampling)
    return [
        replace(part, omitted=rarest_classes(filtered), ploidy=1 if plan.kind in _SINGLE_COPY else _ploidy(survey))
        for part, survey in zip(parts, surveys, strict=True)
    ]


def _ploidy(survey: Survey) -> int | None:
    return survey.genotypes.ploidy if isinstance(survey.file, VcfFile) else survey.file.ploidy


def _commonest_kind(scans: list[Scan], options: Options) -> str | None:
    """Where nothing autosomal was asked for or is there, the kind of chromosome to analyse instead."""
    records, regions = Counter[str](), options.bed or options.mask
    for survey in (own.survey for own in scans):
        for kind, number in list(zip(survey.kinds, survey.extents[0], strict=False))[
            : regions and len(regions.contigs)
        ]:
            records[kind] += number * (kind != "A")
    if not (commonest := (+records).most_common(1)):
        return None
    kind = commonest[0][0]
    options.notes.append(
        f"The data are of {_SINGLE_COPY[kind]}, so each sample gives one copy, and sizes count their carriers."
        if kind in _SINGLE_COPY
        else f"The data are of chromosome {kind}, so sizes are its own, often three quarters of the autosomes'."
    )
    return kind


def _audited(plans: list[Plan], scans: list[Scan], notes: list[str]) -> tuple[list[Plan], int]:
    """The plans that the genotypes call for, and the largest class of minor alleles to omit."""
    surveys = [own.survey for own in scans]
    if others := [name for own in surveys for name in own.names_of((own.extents[0] > 0) & ~own.kept)]:
        notes.append(
            f"Left out {some(others)}: by their names or their genotypes they are sex chromosomes or organelles,"
            " whose population size is not that of the rest."
        )
    inbred = inbred_files(surveys)
    if (found := [f for f in inbred if f is not None]) and not plans[0].one_copy:
        notes.append(
            f"The individuals are inbred (F = {np.mean(found):.2f}), so their copies are not separate draws from the"
            " population. Each gives one."
        )
    if filtered := filtered_classes(surveys, inbred):
        notes.append(depletion_note(filtered))
    # Omitted classes take no share of the length, which matters only if some sites are lost.
    lossy = any(own.tally.variants.sum() > own.tally.kept.sum() for own in scans)
    rare = max(plans[0].rare, filtered * lossy)
    return [
        replace(plan, one_copy=plan.one_copy or f is not None, rare=rare) for plan, f in zip(plans, inbred, strict=True)
    ], filtered
