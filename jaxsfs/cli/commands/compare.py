"""Fit several histories to the same data, and rank them by AIC."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.inputs import add_input_options, describe, read_input
from jaxsfs.cli.options import add_sampling_options, sampling_keywords
from jaxsfs.cli.output import Outcome, point, table
from jaxsfs.cli.parsing import names, number
from jaxsfs.report.numbers import with_error

_HISTORIES: dict[str, Callable[[], dict[str, Any]]] = {
    "constant": lambda: {"growth": 0.0},
    "growth": dict,
    "step": lambda: {"history": jaxsfs.Piecewise([None], [None])},
    "recent-growth": lambda: {"history": jaxsfs.Piecewise([None], growths=[None, 0])},
    "bottleneck": lambda: {"history": jaxsfs.Bottleneck()},
}


def add_arguments(parser: ArgumentParser) -> None:
    add_input_options(parser)
    parser.add_argument(
        "--models",
        type=names,
        default=["constant", "growth", "step", "bottleneck"],
        metavar="NAMES",
        help=f"some of {', '.join(_HISTORIES)} (default: all but recent-growth)",
    )
    parser.add_argument("--beta", type=number, metavar="X", help="fix the tree balance (default: estimate it)")
    parser.add_argument("--likelihood", choices=["auto", "full"], default="auto", help="full overrides recombination")
    add_sampling_options(parser)


def run(args: Namespace) -> Outcome:
    from jaxsfs.inference.linkage import choose_likelihood

    if not set(args.models) <= set(_HISTORIES) or len(set(args.models)) < max(len(args.models), 2):
        raise InputError(f"--models needs two or more of {', '.join(_HISTORIES)}")
    data = read_input(args)
    if choose_likelihood(data, args.likelihood)[1]:
        raise InputError(
            "these loci recombine, are linked or have no lengths, so AIC would favour complex models; use fit"
            " with --test, cut shorter, spaced loci with --window and --spacing, or pass --likelihood full"
        )
    shared = {"beta": args.beta, "likelihood": args.likelihood, **sampling_keywords(args)}
    fits = [jaxsfs.fit(data, **_HISTORIES[name](), **shared) for name in args.models]
    ranking = jaxsfs.compare(fits, seed=args.seed)
    models: dict[str, dict[str, Any]] = {
        name: {"delta_aic": delta, "se": se, "weight": weight, "estimates": fit.estimates, "intervals": fit.intervals}
        for name, fit, delta, se, weight in zip(
            args.models, fits, ranking.delta_aic, ranking.se, ranking.weights, strict=True
        )
    }
    rows = [
        (name, with_error(round(own["delta_aic"], 2), own["se"]), f"{own['weight']:.3f}", point(own["estimates"], 3))
        for name, own in sorted(models.items(), key=lambda item: item[1]["delta_aic"])
    ]
    fields = {"best": args.models[ranking.best], "models": models, "seed": args.seed}
    lines = table([("history", "AIC - least", "weight", "estimates"), *rows])
    return describe(data).then(fields, lines, fits[ranking.best].warnings)
