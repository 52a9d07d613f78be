"""Estimate one scenario's parameters."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.analyses import add_targets, add_training_options, apply_trained, describe_estimates
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_training_options(parser, "ridge")
    parser.add_argument("--scenario", type=whole_number, metavar="K", help="from 1; needed if there are several")
    add_targets(parser, "a parameter or an expression such as t/N; may be repeated (default: all parameters)")


def run(args: Namespace) -> Outcome:
    return apply_trained(
        args,
        jaxsfs.abc.load_project(args.project),
        jaxsfs.abc.Estimator,
        lambda study: study.estimator(args.scenario, args.targets, method=args.method, trees=args.trees),
        describe_estimates,
        f"estimates-{args.scenario or 1}.json",
    )
