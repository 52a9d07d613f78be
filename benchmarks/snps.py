"""The SNP simulator beside DIYABC's, and how it scales."""

import shutil
import sys

from benchmarks.measure import command, run, show

# Records for DIYABC and for us: enough for some seconds of work each.
PROJECTS = {
    "paper-indseq-choice": (50, 1536),
    "paper-indseq-estimate": (20, 768),
    "paper-poolseq-choice": (3, 256),
    "paper-poolseq-estimate": (2, 128),
    "pparva-easteurope": (30, 2048),
    "pparva-global": (6, 384),
    "toy3-missing": (200, 5000),
    "toy3-six-samples-missing": (150, 4000),
    "toy4-five-pools": (15, 1536),
    "toy5": (1000, 25_000),
    "toy5-missing": (1000, 25_000),
}


def diyabc_seconds(args, name, records, edits=()):
    """The CPU time of a whole run on one thread, in a fresh copy of the project with ``edits`` to its header."""
    folder = args.work / "diyabc"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in (args.data / "diyabc" / name).iterdir():
        if path.is_file() and path.name != "reftableRF.bin":
            shutil.copyfile(path, folder / path.name)
    for old, new in edits:
        (folder / "headerRF.txt").write_bytes((folder / "headerRF.txt").read_bytes().replace(old, new, 1))
    program = args.diyabc, "-p", f"{folder}/"
    run(*program, "-n", "t:1;s:1;f:", parse=False)
    return run(*program, "-R", "ALL", "-r", records, "-g", records, "-t", 1, cores=1, parse=False).cpu


def table(args, project, records, *flags, **options):
    shutil.rmtree(args.work / "run", ignore_errors=True)
    return command("abc", "simulate", project, "--records", records, "--out", args.work / "run", *flags, **options)


def peer_cost(args, name, records):
    """Each program's time for one record is taken from its time for many, which leaves out reading and compiling."""
    return (diyabc_seconds(args, name, records) - diyabc_seconds(args, name, 1)) / (records - 1)


def our_cost(args, project, records, *flags):
    """The CPU seconds of a record, the wall seconds of a first command for one, and the most megabytes."""
    shutil.rmtree(cache := args.work / "compiled", ignore_errors=True)
    cold, one, many = (table(args, project, count, *flags, cache=cache) for count in (1, 1, records))
    return (many.cpu - one.cpu) / (records - 1), cold.wall, max(cold.megabytes, many.megabytes)


def diyabc(args):
    rows = []
    for name, (theirs, ours) in PROJECTS.items():
        peer = peer_cost(args, name, theirs)
        costs = [our_cost(args, args.data / "diyabc" / name, ours, *flags) for flags in ([], ["--classic"])]
        each, first, memory = zip(*costs, strict=True)
        rows.append(
            [name, peer * 1e3, *(x for cost in each for x in (cost * 1e3, peer / cost)), max(first), max(memory)]
        )
    header = ["Project", "diyabc, ms", "Default, ms", "Speed-up", "Classic, ms", "Speed-up", "First record, s", "MB"]
    show("CPU time for a record; ours on all cores", header, rows)


def snp_scaling(args):
    def timed(individuals=10, loci=5000, records=512, cores=None):
        project = args.data / "diyabc" / "paper-indseq-choice"
        return run(sys.executable, "-m", "benchmarks.snp_worker", project, individuals, loci, records, cores=cores)

    base = timed()
    runs = {
        "10 individuals a sample, 5,000 SNPs, 512 records": base,
        "One core": timed(cores=1),
        "10× the SNPs": timed(loci=50_000),
        "10× the records": timed(records=5120),
        "10× the individuals": timed(individuals=100),
    }
    rows = [[name, done.output, done.output / base.output, done.megabytes] for name, done in runs.items()]
    show("The scenarios of paper-indseq-choice from Python, warm", ["Job", "Seconds", "Ratio", "MB"], rows)
