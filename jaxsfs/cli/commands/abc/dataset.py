"""Simulate one data set at given parameters, with the design of a project's data."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import jaxsfs
from jaxsfs.cli.commands.abc.shared import add_classic, add_project, describe_data
from jaxsfs.cli.destinations import require_destinations
from jaxsfs.cli.options import add_output_options, add_seed_option
from jaxsfs.cli.output import Outcome
from jaxsfs.cli.parsing import assignments, whole_number


def add_arguments(parser: ArgumentParser) -> None:
    add_project(parser)
    parser.add_argument("--scenario", type=whole_number, default=1, metavar="K", help="from 1 (default: 1)")
    parser.add_argument(
        "--set", type=assignments, action="extend", default=[], metavar="NAME=X,...", help="the parameters' values"
    )
    add_classic(parser)
    add_seed_option(parser)
    meaning = "a VCF if it ends in .vcf or .vcf.gz, else a DIYABC file; other markers beside SNPs go in NAME.mss"
    add_output_options(parser, meaning, required=True)


def run(args: Namespace) -> Outcome:
    from jaxsfs.io.text import stem

    abc, values, out = jaxsfs.abc, dict(args.set), Path(args.out)
    require_destinations([args.out], force=args.force)
    project, settings = abc.load_project(args.project), {"scenario": args.scenario, "seed": args.seed}
    sources = project.sources
    beside = out.with_name(f"{stem(out)}.mss") if sources.design else out
    require_destinations([args.out, str(beside)] if sources.design and sources.markers else [], force=args.force)
    snps = abc.simulate_snps(project, values, classic=args.classic, **settings) if sources.design else None
    markers = sources.markers and abc.simulate_markers(project, values, **settings)
    written = [abc.write_markers(markers, beside, overwrite=args.force)] if markers else []
    files = list(map(str, [*(abc.write_snps(snps, out, overwrite=args.force) if snps else []), *written]))
    fields = {**settings, "parameters": values, "files": files}
    return describe_data(snps, markers).then(fields, [f"Wrote {' and '.join(files)}"])
