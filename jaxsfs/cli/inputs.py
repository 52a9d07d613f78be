"""The INPUT of a subcommand: its options, reading it, and telling the user what was read."""

from argparse import ArgumentParser, Namespace
from typing import Any

import jaxsfs
from jaxsfs.cli.output import Outcome, counted
from jaxsfs.cli.parsing import whole_number

_NAMES_SHOWN = 5


def add_input_options(parser: ArgumentParser) -> None:
    """Add the arguments that ``read_input`` reads."""
    group = parser.add_argument_group("input")
    group.add_argument("inputs", nargs="+", metavar="INPUT", help="spectra table, FASTA alignment, VCF or ms output")
    group.add_argument("--folded", action="store_true", help="count minor alleles, not derived ones")
    group.add_argument("--outgroup", metavar="NAME", help="the sequence or sample with the ancestral alleles")
    group.add_argument("--popmap", metavar="FILE", help="lines of a sample's name and its population")
    group.add_argument("--pop", metavar="NAME", help="the population of --popmap to keep")
    group.add_argument("--window", type=whole_number, metavar="BP", help="cut into loci of this many bases")
    group.add_argument("--bed", metavar="FILE", help="cut into the loci that this BED file lists")
    group.add_argument(
        "--missing",
        choices=["auto", "sites", "samples"],
        default="auto",
        help="for a missing call, drop the site, or the sample from that locus "
        "(default: auto, which drops sites unless that loses most of them)",
    )


def read_input(args: Namespace) -> "jaxsfs.Spectra":
    """Read the spectra that the arguments name."""
    options = ("folded", "outgroup", "popmap", "pop", "window", "bed", "missing", "progress")
    return jaxsfs.read_spectra(args.inputs, **{name: getattr(args, name) for name in options})


def input_paths(args: Namespace) -> list[str]:
    """Return every file that ``read_input`` opens."""
    return [path for path in (*args.inputs, args.popmap, args.bed) if path is not None]


def describe(spectra: "jaxsfs.Spectra", verb: str = "Read") -> Outcome:
    """Say what the spectra hold, and what the reader left out or found at odds with the model."""
    least, most = int(spectra.n.min()), int(spectra.n.max())
    sizes = f"{least}" if least == most else f"{least} to {most}"
    folding = "folded" if spectra.folded.all() else "partly folded" if spectra.folded.any() else "unfolded"
    lines = [
        f"{verb} {counted(len(spectra), 'locus', 'loci')} of n = {sizes} "
        f"with {counted(spectra.sites, 'variable site')}, {folding}.",
        *(f"Dropped {counted(count, 'site')}: {reason}" for reason, count in spectra.dropped.items()),
        *(f"Note: {note}" for note in spectra.notes),
    ]
    fields: dict[str, Any] = {
        "loci": len(spectra),
        "sites": spectra.sites,
        "n": [least, most],
        "folded_loci": int(spectra.folded.sum()),
        "invariant_kept": spectra.invariant_kept,
        "dropped": spectra.dropped,
        "four_gamete_failures": spectra.four_gamete_failures,
        "notes": spectra.notes,
    }
    if not spectra.invariant_kept:
        lines.append("Invariant loci are absent, so likelihoods are conditional on each locus being variable.")
    if failures := spectra.four_gamete_failures:
        shown = ", ".join(failures[:_NAMES_SHOWN]) + (", ..." if len(failures) > _NAMES_SHOWN else "")
        lines.append(
            f"Kept {counted(len(failures), 'locus', 'loci')} that failed the four-gamete test "
            f"(recombination or repeated mutation, which the model lacks): {shown}"
        )
    return Outcome(fields, lines)
