"""Turn alignments, VCFs or ms output into a table of spectra."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.inputs import add_input_options, describe, input_paths, read_loci
from jaxsfs.cli.options import add_output_options
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_output_options(parser, "the table to write", required=True)


def run(args: Namespace) -> Outcome:
    require_destinations([args.out], force=args.force, inputs=input_paths(args))
    spectra = read_loci(args)
    jaxsfs.write_spectra(spectra, args.out, overwrite=args.force)
    return describe(spectra).then({"out": args.out}, [f"Wrote {args.out}"])
