"""Compute the log-likelihood on a grid, and save or plot the surface."""

from argparse import ArgumentParser, Namespace
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.inputs import add_input_options, describe, input_paths, read_input
from jaxsfs.cli.models import add_model_options, for_data, model_keywords
from jaxsfs.cli.options import add_output_options, add_sampling_options, add_shard_option, sampling_keywords
from jaxsfs.cli.output import Outcome, point
from jaxsfs.cli.parsing import Axis, axis
from jaxsfs.models import PARAMETERS
from jaxsfs.report.fit_tables import loglik_line
from jaxsfs.report.numbers import counted
from jaxsfs.report.surface import PLOT_SUFFIXES, is_plot_path


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    add_model_options(
        parser,
        parse=axis,
        metavar="AXIS",
        description="an AXIS is lo:hi:count (even steps), a,b,c or a number; growth and beta default to 0",
    )
    add_sampling_options(parser)
    suffixes = ", ".join(PLOT_SUFFIXES)
    add_output_options(parser, f"write the surface as CSV, or plot it if FILE ends in {suffixes}", required=False)
    parser.add_argument("--plot", metavar="FILE", help="write the plot as well")
    add_shard_option(parser)
    parser.add_argument("--merge", nargs="+", default=[], metavar="SHARD", help="finish the scan from all its shards")


def run(args: Namespace) -> Outcome:
    axes = model_keywords(args) | _build_axes({name: getattr(args, name) for name in PARAMETERS})
    if args.plot is not None and not is_plot_path(args.plot):
        raise InputError(f"--plot needs a name that ends in one of {', '.join(PLOT_SUFFIXES)}, not {args.plot}")
    paths = [path for path in (args.out, args.plot) if path is not None]
    require_destinations(paths, force=args.force, inputs=[*input_paths(args), *args.merge])
    if args.shard is not None and (args.out is None or args.plot or args.merge):
        raise InputError("--shard needs --out for its own file, and leaves --plot and --merge to the last step")
    spectra = read_input(args)
    options = for_data(axes, args, spectra) | sampling_keywords(args)
    if args.shard is not None:
        jaxsfs.scan_shard(spectra, args.shard, args.out, overwrite=args.force, **options)
        return describe(spectra).then(
            {"shard": args.shard, "out": args.out}, [f"Wrote shard {args.shard} to {args.out}"]
        )
    result = jaxsfs.scan(spectra, **options, shards=args.merge)
    for path in paths:
        jaxsfs.write_scan(result, path, overwrite=args.force)

    best = result.best.values
    fields = {
        "best": {"growth": 0.0, **best, "loglik": result.best_loglik, "se": result.best_se},
        "likelihood": result.likelihood,
        "notes": [*spectra.notes, *result.notes],
        "points": result.loglik.size,
        "seed": args.seed,
        "out": args.out,
        "plot": args.plot,
    }
    lines = [
        *(f"Note: {note}" for note in result.notes),
        f"Best of {counted(result.loglik.size, 'point')}: {point(best)}",
        loglik_line(result.best_loglik, result.best_se, result.likelihood),
        *(f"Wrote {path}" for path in paths),
    ]
    return describe(spectra).then(fields, lines, result.warnings)


def _build_axes(axes: dict[str, Axis]) -> dict[str, Any]:
    """Refuse a bad grid first: the input may take minutes to read, and an axis may not fit in memory."""
    from jaxsfs.models.parameters import require_grid

    require_grid({name: (min(given.stops), max(given.stops), given.size) for name, given in axes.items()})
    return {name: given.values() for name, given in axes.items()}
