"""Measure speed and accuracy, and print the tables of docs/benchmarks.md. Linux only, as it pins cores."""

import argparse
import sys
import tempfile
from pathlib import Path

import jax

from benchmarks import (
    accuracy,
    awkward,
    defaults,
    draws,
    forests,
    genomes,
    launches,
    markers,
    methods,
    migration,
    peers,
    robustness,
    scale,
    scaling_out,
    snps,
    studies,
    workflows,
)
from jaxsfs._runtime.workers import core_count

SUITES = {
    "speed": (
        workflows.first_steps,
        snps.diyabc,
        markers.marker_speed,
        migration.migration_speed,
        forests.abcranger,
        peers.efficiency,
        peers.efficiency_by_size,
        peers.phasegen,
        draws.random_draws,
        launches.launches,
        workflows.surfaces,
        workflows.scaling,
        snps.snp_scaling,
        scaling_out.cluster_scaling,
        scaling_out.browser_interface,
        scale.bottleneck_cost,
        scale.vcf_speed,
        workflows.commands,
        awkward.awkward_loci,
        awkward.awkward_projects,
        scale.large_inputs,
        markers.marker_runs,
        migration.costly_corners,
    ),
    "accuracy": (
        accuracy.calibration,
        accuracy.spot_checks,
        accuracy.coverage,
        studies.interval_coverage,
        studies.paper_bottleneck,
        methods.methods,
        methods.stepping_stone,
        defaults.default_fits,
        genomes.audit,
        genomes.recombination,
        genomes.sweeps,
        markers.marker_agreement,
        migration.isolation_or_migration,
        forests.paper_choice,
        forests.paper_estimates,
        forests.human,
        forests.misfits,
        robustness.flaws,
        robustness.microsatellite_flaws,
        robustness.real_projects,
        forests.large_table,
    ),
}
PARTS = {part.__name__: part for suite in SUITES.values() for part in suite}
PEER_OPTIONS = {
    "efficiency": "baseline",
    "efficiency_by_size": "baseline",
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
    parser.add_argument("--only", nargs="+", choices=[*SUITES, *PARTS], default=SUITES, help="suites or parts")
    args = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, {core_count()} cores")
    with tempfile.TemporaryDirectory() as work:
        args.work = Path(work)
        args.tables = args.tables or args.work
        for part in (part for name in args.only for part in SUITES.get(name) or [PARTS[name]]):
            if part.__name__ in PEER_OPTIONS and getattr(args, PEER_OPTIONS[part.__name__]) is None:
                print(f"\nSkipped {part.__name__}: its peer's path was not given.")
            else:
                part(args)


if __name__ == "__main__":
    main()
