"""Compute the summary statistics of a project's data."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_project, describe_snps
from jaxsfs.cli.output import Outcome, table


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)


def run(args: Namespace) -> Outcome:
    snps = jaxsfs.abc.load_project(args.project).snps
    statistics = jaxsfs.abc.observe(snps)
    rows = [(name, f"{value: .8f}") for name, value in statistics.items()]
    return describe_snps(snps).then({"statistics": statistics}, table(rows))
