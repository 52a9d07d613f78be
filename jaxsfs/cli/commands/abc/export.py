"""Write a reference table as the three files that abcranger reads."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_project, add_run, describe_table
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    add_run(parser)
    parser.add_argument("--to", required=True, metavar="DIR", help="the folder to write them in")
    parser.add_argument("--force", action="store_true", help="replace existing files")


def run(args: Namespace) -> Outcome:
    table = jaxsfs.abc.export_table(args.project, args.out, args.to, overwrite=args.force)
    return describe_table(table, args.out).then({"to": args.to}, [f"Wrote DIYABC's three RF files in {args.to}"])
