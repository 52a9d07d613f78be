"""Options that several subcommands share."""

from argparse import ArgumentParser, Namespace
from typing import Any

from jaxsfs.cli.parsing import number, whole_number


def add_seed_option(parser: ArgumentParser) -> None:
    """Add --seed."""
    parser.add_argument("--seed", type=whole_number, default=0, metavar="N", help="random seed (default: 0)")


def add_sampling_options(parser: ArgumentParser, likelihood: str = "auto") -> None:
    """Add the options that ``sampling_keywords`` reads."""
    group = parser.add_argument_group("precision")
    group.add_argument(
        "--likelihood",
        choices=["auto", "full", "composite"],
        default=likelihood,
        help=f"default: {likelihood}; auto is composite where loci recombine or are linked, and no sampler is named",
    )
    group.add_argument(
        "--sampler",
        choices=["filter", "paper", "exact"],
        help="default: exact where that is cheaper, and the filter elsewhere",
    )
    group.add_argument(
        "--particles", type=whole_number, metavar="N", help="particles per locus (default: as --error needs)"
    )
    group.add_argument("--error", type=number, metavar="SE", help="target standard error of the total log-likelihood")
    add_seed_option(parser)
    add_scheduler_option(parser)


def add_scheduler_option(parser: ArgumentParser) -> None:
    """Add --scheduler, which the entry point applies."""
    parser.add_argument("--scheduler", metavar="ADDRESS", help="compute on a Dask cluster, such as tcp://node1:8786")


def add_shard_option(parser: ArgumentParser) -> None:
    parser.add_argument("--shard", metavar="I/N", help="do only the I-th of N shares of the work, for a job array")


def sampling_keywords(args: Namespace) -> dict[str, Any]:
    """Return the keywords that ``loglik``, ``scan`` and ``fit`` share."""
    return {name: getattr(args, name) for name in ("likelihood", "sampler", "particles", "error", "seed", "progress")}


def add_output_options(parser: ArgumentParser, meaning: str, *, required: bool) -> None:
    """Add --out and --force."""
    parser.add_argument("--out", required=required, metavar="FILE", help=meaning)
    parser.add_argument("--force", action="store_true", help="replace existing output files")
