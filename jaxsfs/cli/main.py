"""The entry point: arguments to a subcommand, and its outcome to an exit status."""

import os
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from types import ModuleType

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.cache import enable_compile_cache
from jaxsfs.cli.commands import abc, compare, fit, gui, loglik, outliers, scan, simulate, spectra
from jaxsfs.cli.output import Outcome, print_lines, print_outcome
from jaxsfs.cli.parsing import Parser, attach_negative_values

COMMANDS = {
    "spectra": spectra,
    "simulate": simulate,
    "loglik": loglik,
    "scan": scan,
    "fit": fit,
    "compare": compare,
    "outliers": outliers,
    "abc": abc,
    "gui": gui,
}

_FAILED, _BAD_INPUT = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # 128 + the signal's number, as shells report them


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command on ``argv`` (by default the process's arguments) and return its exit status."""
    try:
        args = parse(sys.argv[1:] if argv is None else argv)
        print_outcome(execute(args), as_json=args.json)
    except InputError as error:
        print_lines([f"jaxsfs: error: {error}"], sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print_lines(["jaxsfs: interrupted"], sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_unwritten_output()
        return _PIPE_CLOSED
    except OSError as error:  # such as a full disk behind standard output
        print_lines([f"jaxsfs: error: {error}"], sys.stderr)
        _discard_unwritten_output()
        return _FAILED
    return 0


def parse(argv: Sequence[str]) -> Namespace:
    return build_parser().parse_args(attach_negative_values(argv))


def execute(args: Namespace) -> Outcome:
    enable_compile_cache()
    if getattr(args, "scheduler", None) is None:
        return args.run(args)
    with jaxsfs.cluster(args.scheduler):
        return args.run(args)


def build_parser() -> Parser:
    """Return the parser of the whole command. The arguments it gives hold their subcommand as ``run``."""
    parser = Parser(
        prog="jaxsfs",
        description="Infer population history, by the likelihood of loci's frequency spectra or by simulation.",
    )
    parser.add_argument("--version", action="version", version=f"jaxsfs {jaxsfs.__version__}")
    add_commands(parser, COMMANDS)
    return parser


def add_commands(parser: Parser, commands: Mapping[str, ModuleType]) -> None:
    """Give ``parser`` a subcommand for each module, with the options that all of them share."""
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in commands.items():
        command = choices.add_parser(name, help=module.__doc__, description=module.__doc__)
        if hasattr(module, "COMMANDS"):
            add_commands(command, module.COMMANDS)
            continue
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object instead of text")
        command.add_argument("--quiet", dest="progress", action="store_false", help="show no progress")
        command.set_defaults(run=module.run)


def _discard_unwritten_output() -> None:
    """Python flushes standard output again as it exits, and would report the same failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
