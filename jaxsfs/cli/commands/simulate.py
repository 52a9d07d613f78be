"""Simulate a table of spectra."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.inputs import describe
from jaxsfs.cli.models import add_model_options, model_keywords
from jaxsfs.cli.options import add_output_options, add_seed_option
from jaxsfs.cli.output import Outcome, point
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--n", type=whole_number, required=True, metavar="N", help="sampled sequences")
    parser.add_argument("--loci", type=whole_number, required=True, metavar="N", help="independent loci")
    parser.add_argument("--folded", action="store_true", help="count minor alleles, not derived ones")
    add_model_options(parser)
    add_seed_option(parser)
    add_output_options(parser, "the table to write", required=True)


def run(args: Namespace) -> Outcome:
    keywords = model_keywords(args)
    model = jaxsfs.Model(**keywords).values
    require_destinations([args.out], force=args.force, inputs=[args.demes] if args.demes else [])
    spectra = jaxsfs.simulate(
        n=args.n, loci=args.loci, **keywords, folded=args.folded, seed=args.seed, progress=args.progress
    )
    jaxsfs.write_spectra(spectra, args.out, overwrite=args.force)
    return describe(spectra, "Simulated").then(
        {"model": model, "seed": args.seed, "out": args.out}, [f"Model: {point(model)}", f"Wrote {args.out}"]
    )
