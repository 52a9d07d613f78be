"""Make, resume or grow a reference table."""

from argparse import ArgumentParser, Namespace

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_classic, add_project, add_run, describe_simulated, describe_table
from jaxsfs.cli.options import add_scheduler_option, add_shard_option
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("--records", type=whole_number, required=True, metavar="N", help="the table's size in the end")
    add_run(parser)
    add_classic(parser)
    parser.add_argument("--seed", type=whole_number, metavar="N", help="random seed (default: the table's, or 0)")
    add_scheduler_option(parser)
    add_shard_option(parser)


def run(args: Namespace) -> Outcome:
    project = jaxsfs.abc.load_project(args.project)
    table = jaxsfs.abc.simulate(
        project, args.records, args.out, classic=args.classic, seed=args.seed, shard=args.shard, progress=args.progress
    )
    made = describe_table(table, args.out)
    if args.shard:
        done = f"Shard {args.shard} is in {args.out}. When all are done, 'abc merge' checks them and makes one table."
        made = Outcome({**made.fields, "shard": args.shard}, [done], made.warnings)
    return describe_simulated(project, table.dependence).then(made.fields, made.lines, made.warnings)
