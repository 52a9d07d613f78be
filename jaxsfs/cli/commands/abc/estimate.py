"""Estimate one scenario's parameters."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.analyses import add_targets, add_training_options, apply_trained, describe_estimates
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_training_options(parser, "ridge")
    parser.add_argument("--scenario", type=whole_number, metavar="K", help="from 1; needed if there are several")
    add_targets(parser, "a parameter or an expression such as t/N; may be repeated (default: all parameters)")
    parser.add_argument(
        "--demes", metavar="FILE", help="write the scenario at the medians of all its parameters, as Demes"
    )


def run(args: Namespace) -> Outcome:
    project = jaxsfs.abc.load_project(args.project)
    require_destinations([args.demes] if args.demes else [], force=args.force)
    if args.demes and args.targets:
        from jaxsfs.abc.analysis.requests import checked_targets

        args.targets = [*checked_targets(project.model, args.scenario, ())[1], *args.targets]
    estimates, outcome = apply_trained(
        args,
        project,
        jaxsfs.abc.Estimator,
        lambda study: study.estimator(args.scenario, args.targets, method=args.method, trees=args.trees),
        describe_estimates,
        f"estimates-{args.scenario or 1}.json",
    )
    if not args.demes:
        return outcome
    jaxsfs.abc.write_demes(project, estimates, args.demes, overwrite=args.force)
    return outcome.then({"demes": args.demes}, [f"Wrote {args.demes}"])
