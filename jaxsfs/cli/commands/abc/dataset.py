"""Simulate one data set at given parameters, with the design of a project's data."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_classic, add_project, describe_snps
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.options import add_output_options, add_seed_option
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import assignments, whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("--scenario", type=whole_number, default=1, metavar="K", help="from 1 (default: 1)")
    parser.add_argument(
        "--set", type=assignments, action="extend", default=[], metavar="NAME=X,...", help="the parameters' values"
    )
    add_classic(parser)
    add_seed_option(parser)
    add_output_options(parser, "a VCF if it ends in .vcf or .vcf.gz, else a DIYABC file", required=True)


def run(args: Namespace) -> Outcome:
    require_destinations([args.out], force=args.force)
    values = dict(args.set)
    snps = jaxsfs.abc.simulate_snps(args.project, values, scenario=args.scenario, classic=args.classic, seed=args.seed)
    files = list(map(str, jaxsfs.abc.write_snps(snps, args.out, overwrite=args.force)))
    fields = {"scenario": args.scenario, "parameters": values, "seed": args.seed, "files": files}
    return describe_snps(snps).then(fields, [f"Wrote {' and '.join(files)}"])
