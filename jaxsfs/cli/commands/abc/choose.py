"""Choose among the scenarios."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.analyses import add_groups, add_training_options, apply_trained, describe_choice
from jaxsfs.cli.output import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_training_options(parser, "logistic")
    add_groups(parser)


def run(args: Namespace) -> Outcome:
    return apply_trained(
        args,
        jaxsfs.abc.load_project(args.project),
        jaxsfs.abc.Chooser,
        lambda study: study.chooser(args.groups, method=args.method, trees=args.trees),
        describe_choice,
        "choice.json",
    )[1]
