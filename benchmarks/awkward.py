"""Whole commands, cold and warm, on inputs of shapes that nothing was tuned to."""

import shutil
from itertools import permutations

import numpy as np

import jaxsfs
from benchmarks.measure import command, show


def write_loci(folder):
    """Tables of spectra, by what makes each awkward."""
    rng = np.random.default_rng(1)
    designs = {
        "n = 23": {"n": 23, "loci": 60, "theta": 9},
        "n from 4 to 70": {"n": rng.integers(4, 71, 150), "loci": 150, "theta": 5},
        "5,000 short folded loci": {
            "n": rng.integers(25, 38, 5000),
            "loci": 5000,
            "theta": 0.6,
            "lengths": rng.integers(80, 300, 5000),
            "folded": True,
        },
    }
    for index, (name, design) in enumerate(designs.items()):
        jaxsfs.write_spectra(jaxsfs.simulate(**design, growth=1, seed=2), path := folder / f"loci{index}.csv")
        yield name, path, design["theta"]


def write_project(folder, individuals, snps, scenarios, missing=0.0):
    """Populations that branch off one by one, in another order in each scenario, with data from the first."""
    folder.mkdir()
    rng, names = np.random.default_rng(1), [f"p{i}" for i in range(len(individuals))]
    lines = ["<NM=1NF> <MAF=0.02>", "IND SEX POP" + " A" * snps]
    for name, count in zip(names, individuals, strict=True):
        genotypes = np.where(rng.random((count, snps)) < missing, "9", rng.choice(list("012"), (count, snps)))
        lines += [f"{name}_{i} 9 {name} {' '.join(row)}" for i, row in enumerate(genotypes)]
    (folder / "data.snp").write_text("\n".join(lines) + "\n")
    text = ["format = 1", "[data]", 'file = "data.snp"', "[priors]"]
    text += [f'N{name} = "loguniform(500, 20000)"' for name in names]
    text += [f't{i} = "uniform({200 * i - 190}, {200 * i})"' for i in range(1, len(names))]
    for _, order in zip(range(scenarios), permutations(names[1:] + names[:1]), strict=False):
        events = [f"0 sample {name}" for name in names]
        events += [f"t{i} merge {order[-i - 1]} {order[-i]}" for i in range(1, len(names))]
        sizes = ", ".join(f'{name} = "N{name}"' for name in names)
        text += ["[[scenario]]", f"sizes = {{ {sizes} }}", 'events = """', *events, '"""']
    (folder / "project.toml").write_text("\n".join(text) + "\n")
    values = [*(f"N{name}=4000" for name in names), *(f"t{i}={200 * i - 100}" for i in range(1, len(names)))]
    command("abc", "dataset", folder, "--scenario", 1, "--set", ",".join(values), "--out", folder / "made.snp")
    (folder / "made.snp").replace(folder / "data.snp")
    return folder


def write_projects(folder):
    yield "12 populations", write_project(folder / "twelve", [3, 9, 4, 7, 5, 6, 8, 3, 5, 4, 6, 7], 1_500, 3)
    yield "30 scenarios", write_project(folder / "thirty", [7, 11, 5, 9, 6], 1_200, 30)
    yield "50,000 SNPs", write_project(folder / "long", [9, 13, 8], 50_000, 3)
    yield "60% missing", write_project(folder / "gaps", [21, 17, 33, 12], 3_100, 4, missing=0.6)


def cold_and_warm(args, *words, before=lambda: None):
    """Seconds without and with the compiled code, how many pieces that is, and megabytes."""
    shutil.rmtree(cache := args.work / "compiled", ignore_errors=True)
    cold, warm = (before() or command(*words, cache=cache) for _ in range(2))
    return [cold.wall, warm.wall, len(list(cache.glob("*-cache"))), cold.megabytes]


def awkward_loci(args):
    rows = []
    for name, path, theta in write_loci(args.work):
        rows.append([name, "`loglik`", *cold_and_warm(args, "loglik", path, "--theta", theta, "--growth", 1)])
        rows.append([name, "`fit`", *cold_and_warm(args, "fit", path)])
    show("Awkward loci", ["Input", "Command", "Cold, s", "Warm, s", "Compilations", "MB"], rows)


def awkward_projects(args):
    rows, out = [], args.work / "awkward-run"
    for name, project in write_projects(args.work):
        words = "abc", "run", project, "--records", 3_000, "--out", out
        rows.append([name, *cold_and_warm(args, *words, before=lambda: shutil.rmtree(out, ignore_errors=True))])
    show("`abc run` with 3,000 records", ["Input", "Cold, s", "Warm, s", "Compilations", "MB"], rows)
