"""Compute the summary statistics of a project's data."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_project, describe_project
from jaxsfs.cli.output import Outcome, table


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)


def run(args: Namespace) -> Outcome:
    project = jaxsfs.abc.load_project(args.project)
    statistics = jaxsfs.abc.observe(project)
    rows = [(name, f"{value: .8f}") for name, value in statistics.items()]
    return describe_project(project).then({"statistics": statistics}, table(rows))
