"""Microsatellites and sequences beside DIYABC."""

import shutil

from benchmarks.measure import command, show
from benchmarks.snps import diyabc_seconds, our_cost, peer_cost
from jaxsfs import abc
from tests.reference.ranks import rank_scores

# Records for DIYABC and for us: enough for some seconds of work each.
PROJECTS = {
    "toy1": (200, 8192),
    "toy1-XH-missing": (200, 8192),
    "harmonia-microsat": (150, 4096),
    "toy2": (2000, 24_576),
    "toy2-missing-N": (2000, 16_384),
    "toy2-four-samples-missing": (1500, 16_384),
}
_OTHER_MODELS = [(b"MODEL K2P 10 2.00", b"MODEL HKY 50 1.00"), (b"MODEL K2P 10 2.00", b"MODEL HKY 0 0.00")]


def marker_speed(args):
    rows = []
    for name, (theirs, ours) in PROJECTS.items():
        peer, (each, first, memory) = peer_cost(args, name, theirs), our_cost(args, args.data / "diyabc" / name, ours)
        rows.append([name, peer * 1e3, each * 1e3, peer / each, first, memory])
    show(
        "CPU time for a record; ours on all cores",
        ["Project", "diyabc, ms", "Ours, ms", "Speed-up", "First record, s", "MB"],
        rows,
    )


def marker_agreement(args):
    """Fresh tables from DIYABC, longer than the stored ones or of projects that have none."""
    rows = []
    for name, records, edits in [
        ("harmonia-microsat", 4000, ()),
        ("toy1-XH-missing", 2000, ()),
        ("toy2-four-samples-missing", 4000, ()),
        ("toy2", 4000, _OTHER_MODELS),
    ]:
        diyabc_seconds(args, name, records, edits)
        shutil.rmtree(args.work / "run", ignore_errors=True)
        project = abc.load_project(args.work / "diyabc")
        table = abc.import_table(project, args.work / "run")
        right, wrong = (rank_scores(project, table, factor) for factor in (1, 1.1))
        worst = sorted(right, key=right.get, reverse=True)[:3]
        named = ", ".join(f"{family} {right[family]:.1f}" for family in worst)
        rows.append([name + " with HKY" * bool(edits), records, named, max(wrong.values())])
    show("The largest differences, in standard errors", ["Project", "Records", "Same rates", "Ours 10% faster"], rows)


def marker_runs(args):
    rows = []
    for name in ("harmonia-microsat", "toy2"):
        shutil.rmtree(args.work / "run", ignore_errors=True)
        done = command("abc", "run", args.data / "diyabc" / name, "--out", args.work / "run")
        found, coverage = done.output, [target["coverage90"] for target in done.output["targets"].values()]
        rows.append(
            [
                name,
                done.wall,
                done.megabytes,
                found["scenario"],
                found["posterior_probability"],
                min(coverage),
                max(coverage),
            ]
        )
    show("abc run, cold", ["Project", "Seconds", "MB", "Scenario", "Probability", "Least coverage", "Most"], rows)
