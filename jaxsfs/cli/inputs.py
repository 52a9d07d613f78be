"""The INPUT of a subcommand: its options, reading it, and telling the user what was read."""

from argparse import ArgumentParser, Namespace
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import classes, number, whole_number
from jaxsfs.report.fit_tables import data_lines

_OPTIONS: tuple[str, ...] = (
    "folded",
    "outgroup",
    "popmap",
    "pop",
    "window",
    "spacing",
    "bed",
    "missing",
    "omit",
    "n",
    "progress",
)
_OPTIONS += ("mask", "total_length", "unthinned", "audit", "variable_only", "four_gamete")


def add_input_options(parser: ArgumentParser) -> None:
    """Add the arguments that ``read_input`` reads."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="spectra table, alignment, VCF or BCF, tree sequence, ms output, haplotypes or one spectrum",
    )
    group.add_argument("--folded", action="store_true", help="count minor alleles, not derived ones")
    group.add_argument("--outgroup", metavar="NAME", help="the sequence or sample with the ancestral alleles")
    group.add_argument("--popmap", metavar="FILE", help="lines of a sample's name and its population")
    group.add_argument("--pop", metavar="NAME", help="the population to keep")
    group.add_argument("--window", type=whole_number, metavar="BP", help="cut into loci of this many bases")
    group.add_argument("--spacing", type=whole_number, metavar="BP", help="leave so many bases between windows")
    group.add_argument("--bed", metavar="FILE", help="cut into the loci that this BED file lists")
    group.add_argument("--mask", metavar="BED", help="the stretches that were sequenced")
    group.add_argument("--total-length", type=number, metavar="BP", help="their sum, if that is all that is known")
    group.add_argument("--unthinned", type=whole_number, metavar="SNPS", help="how many there were before thinning")
    group.add_argument(
        "--no-audit",
        dest="audit",
        action="store_false",
        help="do not look for inbreeding, filters, sex chromosomes, thinning, clusters and gaps",
    )
    group.add_argument(
        "--missing",
        choices=["auto", "sites", "samples"],
        default="auto",
        help="for a missing call, drop the site, or give each locus a complete sub-sample "
        "(default: auto, which drops sites unless that loses most of them)",
    )
    group.add_argument(
        "--omit", type=classes, default=(), metavar="CLASSES", help="leave out classes: 1, 1:3, or 1,-1 with n - 1"
    )
    group.add_argument("--variable-only", action="store_true", help="say that invariant loci were not kept")
    group.add_argument(
        "--four-gamete", choices=["keep", "drop"], default="keep", help="loci that fail the test (default: keep)"
    )
    linkage = group.add_mutually_exclusive_group()
    linkage.add_argument("--unlinked", action="store_true", help="every site has its own genealogy")
    linkage.add_argument("--linked", action="store_true", help="a file of one spectrum is one non-recombining locus")
    group.add_argument(
        "--n", type=whole_number, metavar="N", help="the sequences behind a spectrum, if its file does not say"
    )


def read_input(args: Namespace) -> "jaxsfs.Spectra | jaxsfs.Unlinked":
    """Read the data that the arguments name."""
    from jaxsfs.io.readers import holds_unlinked_sites

    if args.unlinked or (not args.linked and holds_unlinked_sites(args.inputs[0])):
        return jaxsfs.read_unlinked(args.inputs, **_keywords(args))
    return read_loci(args)


def read_loci(args: Namespace) -> "jaxsfs.Spectra":
    if args.unlinked:
        raise InputError("this command needs loci, so it does not take --unlinked")
    return jaxsfs.read_spectra(args.inputs, **_keywords(args), linked=args.linked)


def input_paths(args: Namespace) -> list[str]:
    """Return every file that the command opens."""
    return [
        path
        for path in (*args.inputs, args.popmap, args.bed, args.mask, getattr(args, "demes", None))
        if path is not None
    ]


def describe(data: "jaxsfs.Spectra | jaxsfs.Unlinked", verb: str = "Read") -> Outcome:
    """Say what the data hold, and what the reader left out or found at odds with the model."""
    from jaxsfs.data.unlinked import rows_of

    spectra = rows_of(data)
    fields: dict[str, Any] = {
        "loci": len(spectra),
        "sites": data.sites,
        "n": [int(spectra.n.min()), int(spectra.n.max())],
        "folded_loci": int(spectra.folded.sum()),
        "unlinked": spectra is not data,
        "callable_bases": spectra.callable_bases,
        "length_source": "unknown" if spectra.lengths is None else spectra.length_source,
        "thinned": spectra.thinned,
        "ploidy": spectra.ploidy,
    }
    fields |= {
        k: getattr(spectra, k) for k in ("invariant_kept", "omitted", "dropped", "four_gamete_failures", "notes")
    }
    return Outcome(fields, data_lines(data, verb))


def _keywords(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _OPTIONS}
