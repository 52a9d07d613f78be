"""The options that describe a model of the likelihood."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import jaxsfs
from jaxsfs._runtime.errors import InputError
from jaxsfs.cli.parsing import number, number_or_infinity, open_numbers, whole_number

_MEANINGS = {
    "theta": "scaled mutation rate of a locus (4 N0 u in diploids)",
    "growth": "g in N(t) = N0 exp(-g t), with t in units of ploidy x N0 generations",
    "beta": "Aldous's tree balance, above -2; 0 is Kingman's",
}
_EXTRAS = {
    "theta_shape": "theta varies between loci by a gamma factor of this shape; inf for equal rates",
    "misorientation": "the chance that a site's ancestral and derived alleles are swapped",
    "beta_spread": "log(beta + 2) varies between loci with this standard deviation",
}


def add_model_options(
    parser: ArgumentParser,
    *,
    parse: Callable[[str], object] = number,
    metavar: str = "X",
    fitted: bool = False,
    description: str = "growth and beta default to 0",
) -> None:
    """Add the options that ``model_keywords`` reads. If ``fitted``, they may leave values open."""
    group = parser.add_argument_group("model", description)
    for name, meaning in _MEANINGS.items():
        required, default = name == "theta" and not fitted, None if fitted else "0"
        group.add_argument(f"--{name}", type=parse, metavar=metavar, required=required, default=default, help=meaning)
    for name, meaning in _EXTRAS.items():
        parse_extra = number_or_infinity if name == "theta_shape" else number
        group.add_argument(f"--{name.replace('_', '-')}", type=parse_extra, metavar="X", help=meaning)
    group.add_argument(
        "--epoch-betas", type=open_numbers, metavar="B2,B3,...", help="beta for the deepest splits, from the root"
    )
    note = "; write 'free' for a value to estimate" * fitted
    group = parser.add_argument_group("history", f"in place of growth; sizes are relative to N0{note}")
    bare: dict[str, Any] = {"nargs": "?", "const": [None] * 3} if fitted else {}
    group.add_argument(
        "--bottleneck", type=open_numbers, metavar="SIZE,START,END", help="one period of another size", **bare
    )
    group.add_argument("--times", type=open_numbers, metavar="T1,T2,...", help="when the size or its growth changes")
    group.add_argument("--sizes", type=open_numbers, metavar="N1,N2,...", help="the size from each of --times back")
    group.add_argument("--growths", type=open_numbers, metavar="G0,G1,...", help="growth today, and from each back")
    group.add_argument("--rates", type=open_numbers, metavar="A2,A3,...", help="each epoch's rate of coalescence")
    group.add_argument("--demes", metavar="FILE", help="a Demes file")
    group.add_argument("--deme", metavar="NAME", help="its sampled deme, if it has several")
    group.add_argument(
        "--ploidy", type=whole_number, metavar="N", help="for real units (default: as the data show, or 2)"
    )
    if fitted:
        group.add_argument("--duration", type=number, metavar="X", help="fix a bottleneck's length, not its end")
        group.add_argument("--skyline", type=whole_number, nargs="?", const=6, metavar="STEPS", help="smoothed steps")
        group.add_argument("--smoothing", type=number, metavar="X", help="the skyline's penalty (default: 1)")


def model_keywords(args: Namespace) -> dict[str, Any]:
    """The keywords for what was given. Bad values are refused here, before a long read."""
    from jaxsfs.models.parameters import outline

    given: dict[str, Any] = {name: getattr(args, name) for name in (*_MEANINGS, *_EXTRAS, "epoch_betas")} | {
        "history": _history(args)
    }
    theta, growth, beta = (value if isinstance(value, float) else None for value in map(given.get, _MEANINGS))
    extras = {name: given[name] for name in _EXTRAS}
    form, values = outline(theta, growth, beta, given["history"], given["epoch_betas"] or (), extras)
    for name, value in values.items():
        if value is not None:
            form.parameters[name].kind.require(name, value)
    return {name: value for name, value in given.items() if value is not None}


def for_data(keywords: dict[str, Any], args: Namespace, data: "jaxsfs.Spectra | jaxsfs.Unlinked") -> dict[str, Any]:
    """The keywords with a Demes file's generations converted at the ploidy that the data show."""
    if args.demes is None or args.ploidy is not None or data.ploidy is None:
        return keywords
    return keywords | {"history": jaxsfs.read_demes(args.demes, deme=args.deme, ploidy=data.ploidy)}


def _history(args: Namespace) -> "jaxsfs.History | None":
    duration, skyline, smoothing = (getattr(args, name, None) for name in ("duration", "skyline", "smoothing"))
    pieces = args.times or args.sizes or args.growths
    kinds = {
        "bottleneck": args.bottleneck,
        "times": pieces,
        "rates": args.rates,
        "demes": args.demes,
        "skyline": skyline,
    }
    if len(chosen := [name for name, value in kinds.items() if value is not None]) > 1:
        raise InputError(f"--{chosen[0]} and --{chosen[1]} are two histories; give one")
    for name, value, needed in (
        ("duration", duration, "bottleneck"),
        ("smoothing", smoothing, "skyline"),
        ("deme", args.deme, "demes"),
    ):
        if value is not None and needed not in chosen:
            raise InputError(f"--{name} needs --{needed}")
    if args.bottleneck:
        if len(args.bottleneck) != 3 and (len(args.bottleneck), duration is None) != (2, False):
            raise InputError("--bottleneck needs SIZE,START,END, such as 0.01,0.05,0.15")
        return jaxsfs.Bottleneck(*args.bottleneck, duration=duration)
    if pieces:
        return jaxsfs.Piecewise(args.times or [], args.sizes, args.growths)
    if skyline is not None:
        return jaxsfs.Skyline(skyline, 1.0 if smoothing is None else smoothing)
    if args.demes is not None:
        return jaxsfs.read_demes(args.demes, deme=args.deme, ploidy=2 if args.ploidy is None else args.ploidy)
    return args.rates and jaxsfs.EpochRates(args.rates)
