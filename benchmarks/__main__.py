"""Measure speed and accuracy, and print the tables of docs/benchmarks.md. Linux only, as it pins cores."""

import argparse
import sys
import tempfile
from pathlib import Path

import jax

from benchmarks import (
    accuracy,
    forests,
    genomes,
    markers,
    methods,
    migration,
    peers,
    scale,
    scaling_out,
    snps,
    studies,
    workflows,
)
from jaxsfs._runtime.workers import core_count

PARTS = {
    part.__name__: part
    for part in (
        peers.efficiency,
        peers.phasegen,
        workflows.surfaces,
        workflows.scaling,
        workflows.commands,
        accuracy.calibration,
        accuracy.spot_checks,
        accuracy.coverage,
        studies.interval_coverage,
        studies.paper_bottleneck,
        methods.methods,
        methods.stepping_stone,
        genomes.recombination,
        genomes.sweeps,
        scale.bottleneck_cost,
        scale.large_inputs,
        scale.vcf_speed,
        snps.diyabc,
        snps.snp_scaling,
        markers.marker_speed,
        markers.marker_agreement,
        markers.marker_runs,
        migration.migration_speed,
        migration.costly_corners,
        migration.isolation_or_migration,
        scaling_out.cluster_scaling,
        scaling_out.browser_interface,
        forests.paper_choice,
        forests.paper_estimates,
        forests.human,
        forests.misfits,
        forests.abcranger,
        forests.large_table,
    )
}
PEER_OPTIONS = {
    "efficiency": "baseline",
    "phasegen": "phasegen_python",
    "diyabc": "diyabc",
    "marker_speed": "diyabc",
    "marker_agreement": "diyabc",
    "abcranger": "abcranger",
    "methods": "moments_python",
    "vcf_speed": "bcftools",
}


def absolute(text):
    return Path(text).absolute()


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--data", type=absolute, required=True, help="the folder that holds likelihood/, sfs/ and diyabc/"
    )
    parser.add_argument("--baseline", type=absolute, help="the scalar filter, split_filter.py")
    parser.add_argument("--baseline-python", type=absolute, default=sys.executable, help="a Python that has numba")
    parser.add_argument("--phasegen-python", type=absolute, help="a Python that has PhaseGen")
    parser.add_argument("--moments-python", type=absolute, help="a Python that has moments")
    parser.add_argument("--bcftools", type=absolute, help="the program")
    parser.add_argument("--diyabc", type=absolute, help="DIYABC-RF's simulator")
    parser.add_argument("--abcranger", type=absolute, help="DIYABC-RF's forests; needs --diyabc too")
    parser.add_argument(
        "--tables", type=absolute, help="a folder in which to keep reference tables and fits between runs"
    )
    parser.add_argument("--trees", type=int, default=500, help="in classic forests and abcranger's")
    parser.add_argument("--peer-loci", type=int, default=100, help="how many loci of n15-theta20 PhaseGen gets")
    parser.add_argument("--peer-cap", type=float, default=60, help="its CPU seconds for each")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, {core_count()} cores")
    with tempfile.TemporaryDirectory() as work:
        args.work = Path(work)
        args.tables = args.tables or args.work
        for name in args.only:
            if name in PEER_OPTIONS and getattr(args, PEER_OPTIONS[name]) is None:
                print(f"\nSkipped {name}: its peer's path was not given.")
            else:
                PARTS[name](args)


if __name__ == "__main__":
    main()
