"""Read a project's data, even before it has scenarios, and say what was left out."""

from argparse import ArgumentParser, Namespace

from jaxsfs.cli.commands.abc.shared import add_project, describe_data
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)


def run(args: Namespace) -> Outcome:
    from jaxsfs.abc.project import load_sources

    sources = load_sources(args.project)
    if sources.is_observed:
        return describe_data(sources.snps, sources.markers).then({"samples": sources.labels}, [])
    line = f"There are no genotypes, only a design to simulate, with the samples {', '.join(sources.labels)}."
    return Outcome({"samples": sources.labels}, [line])
