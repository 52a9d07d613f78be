"""Make one reference table from shards, and check that none is missing."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_project, add_run, describe_table
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("shards", nargs="*", metavar="SHARD", help="the shards' folders, unless they wrote into RUN")
    add_run(parser)


def run(args: Namespace) -> Outcome:
    return describe_table(jaxsfs.abc.merge_tables(args.project, args.shards, args.out), args.out)
