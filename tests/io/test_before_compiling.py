"""A mistake in a file is reported before anything compiles."""

import json
import os
import subprocess
import sys

from tests.io.ordinary import write_all

SCRIPT = """
import contextlib, io, json, sys
from jaxsfs.cli.main import main

outcomes = []
for line in json.loads(sys.argv[1]):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main(line.split())
    outcomes.append([status, errors.getvalue(), "jax" in sys.modules])
print(json.dumps(outcomes))
"""
OF_LOCI = ["spectra --out s.csv", "loglik --theta 2", "scan --theta 1,2", "fit", "compare", "outliers"]
OF_PROJECTS = ["simulate --records 9", "check", "choose", "estimate", "run", "export --to e", "import", "merge"]
LINES = [
    *(f"{command} bad.csv" for command in OF_LOCI),
    *(f"{command} table.csv --demes bad.yaml" for command in OF_LOCI[1:]),
    "fit a.vcf --bed bad.csv",
    "fit a.vcf --popmap bad.csv --pop north",
    "simulate --n 4 --loci 2 --theta 2 --demes bad.yaml --out s.csv",
    *(f"abc {command} bad.toml --out run" for command in OF_PROJECTS),
    "abc data bad.toml",
    "abc observe bad.toml",
    "abc dataset bad.toml --scenario 1 --out d.snp",
    "abc choose project.toml --out run --data bad.csv",
    "abc estimate project.toml --out run --load bad.csv",
]


def test_every_command_refuses_a_bad_file_before_it_imports_jax(tmp_path):
    folder = write_all(tmp_path)
    (folder / "bad.csv").write_text("n,S1\n2,x\n")
    (folder / "bad.yaml").write_text("demes: [")
    (folder / "bad.vcf").write_text((folder / "a.vcf").read_text() + "X\t13\n")
    (folder / "bad.toml").write_text((folder / "project.toml").read_text().replace("a.vcf", "bad.vcf"))
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(LINES)], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for line, (status, message, imported) in zip(LINES, json.loads(done.stdout), strict=True):
        assert (status, "bad." in message, imported) == (2, True, False), (line, message)
