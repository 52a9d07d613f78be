"""Take over a reference table that DIYABC made."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_project, add_run, describe_table
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_run(parser)
    parser.add_argument(
        "--from", dest="source", metavar="PATH", help="reftableRF.bin or its folder (default: the project's folder)"
    )


def run(args: Namespace) -> Outcome:
    return describe_table(jaxsfs.abc.import_table(args.project, args.out, source=args.source), args.out)
