"""What the abc subcommands have in common."""

from argparse import ArgumentParser
from collections import Counter
from typing import TYPE_CHECKING

from jaxsfs.cli.output import Outcome
from jaxsfs.report.numbers import counted

if TYPE_CHECKING:
    from jaxsfs.abc import Markers, Project, Snps, Table
    from jaxsfs.abc.dependence import Disequilibrium


def add_project(parser: ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", help="a DIYABC project's folder, or a project file in TOML")


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="RUN", help="the folder of the reference table")


def add_classic(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--classic",
        action="store_true",
        help="DIYABC's model: one mutation per genealogy, and no inbreeding or linkage",
    )


def describe_data(snps: "Snps | None", markers: "Markers | None") -> Outcome:
    """What was read, and what was left out."""
    parts = [*([_describe_snps(snps)] if snps else []), *([_describe_markers(markers)] if markers else [])]
    fields = {
        "dropped": snps.dropped if snps else {},
        "loci": sum(part.fields["loci"] for part in parts),
        "samples": parts[-1].fields["samples"],
        "notes": [note for part in parts for note in part.fields["notes"]],
    }
    return Outcome(fields, [line for part in parts for line in part.lines])


def describe_project(project: "Project") -> Outcome:
    return describe_data(project.sources.snps, project.sources.markers) if project.has_genotypes else Outcome({}, [])


def _describe_markers(markers: "Markers") -> Outcome:
    from jaxsfs.report.abc_tables import group_lines

    lines = [
        *group_lines(markers),
        "Samples, with their individuals: "
        + ", ".join(f"{i + 1} = {label} ({(markers.samples == i).sum():,})" for i, label in enumerate(markers.labels))
        + f"; males per female {markers.males_per_female:g}",
    ]
    return Outcome(
        {"loci": len(markers.loci), "samples": markers.labels, "notes": markers.notes}, [*lines, *markers.notes]
    )


def _describe_snps(snps: "Snps") -> Outcome:
    design = snps.design
    kinds = dict(Counter(design.kinds.tolist()))
    pools = design.depths is not None
    sizes = zip(design.labels, design.copies.max(1).tolist(), strict=True)
    lines = [
        f"{counted(len(design.kinds), 'SNP')} ({', '.join(f'{n:,} {kind}' for kind, n in kinds.items())}),"
        f" {design.filter_text}, males per female {design.males_per_female:g}",
        f"{'Pools' if pools else 'Samples'}, with their most gene copies: "
        + ", ".join(f"{i} = {label} ({size:,})" for i, (label, size) in enumerate(sizes, 1)),
    ]
    if snps.dropped:
        lines.append("Loci left out: " + ", ".join(f"{count:,} {reason}" for reason, count in snps.dropped.items()))
    fields = {"loci": len(design.kinds), "samples": design.labels, "notes": snps.notes}
    return Outcome(fields, [*lines, *snps.notes])


def describe_simulated(project: "Project", dependence: "Disequilibrium") -> Outcome:
    """The data, and what a table's records copy of their inbreeding and linkage."""
    data = describe_project(project)
    notes = dependence.notes(project.sources.labels, project.sources.design) if project.has_design else []
    return Outcome({**data.fields, "notes": [*data.fields.get("notes", []), *notes]}, [*data.lines, *notes])


def describe_table(table: "Table", run: str) -> Outcome:
    simulation, seed = table.manifest["simulation"], table.manifest["seed"]
    model = f"{simulation} SNPs, " * ("loci" in (table.manifest["data"] or {}))
    origin = "imported from DIYABC" if seed is None else f"{model}seed {seed}"
    line = f"{run} holds {counted(len(table), 'record')} of {len(table.statistic_names):,} statistics ({origin})"
    return Outcome({"records": len(table), "simulation": simulation, "seed": seed, "out": run}, [line], table.notes)
