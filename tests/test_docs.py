"""The manual is true to the code: its examples run, its commands parse, its links lead somewhere."""

import gzip
import inspect
import json
import re
import runpy
import shlex
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import demes
import msprime
import numpy as np
import pytest

import jaxsfs
from jaxsfs import abc
from jaxsfs.cli.main import execute, parse
from jaxsfs.cli.models import model_keywords
from tests.test_layers import LAYERS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
EXAMPLES = set()


def text_of(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    if Path(page).suffix != ".ipynb":
        return text
    return "\n\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.DOTALL | re.MULTILINE)


def commands_of(page):
    """The arguments of each call of jaxsfs in the page's shell examples."""
    script = "".join(blocks(page, "sh|bash|console")).replace("\\\n", "").replace("$SLURM_ARRAY_TASK_ID", "1")
    return [
        shlex.split(line, comments=True)
        for line in re.findall(r"^(?:\$ )?(?:\./run )?jaxsfs (.*)", script, re.MULTILINE)
    ]


def example_of(page):
    """Give the test, as ``run``, a function that runs the page's Python and returns its variables."""
    EXAMPLES.add(ROOT / page)
    return pytest.mark.parametrize("run", [page], indirect=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")


@pytest.fixture
def run(request, folder):
    Path("example.py").write_text("\n".join(blocks(request.param, "python|py")), encoding="utf-8")
    return lambda: runpy.run_path("example.py")


def assert_recovered(fit, **truth):
    """Within twice the 95% interval's reach, so that the test rests on no one seed's draws."""
    for name, value in truth.items():
        (low, high), estimate = fit.intervals[name], fit.estimates[name]
        assert 2 * low - estimate < value < 2 * high - estimate < 10 * value, name


def test_every_page_with_python_is_run():
    assert {page for page in PAGES if blocks(page, "python|py")} == EXAMPLES


@example_of("README.md")
def test_the_readme(run):
    assert_recovered(run()["result"], theta=20, growth=2)


@pytest.mark.thorough
@example_of("docs/quickstart.md")
def test_the_quickstart(run):
    for words in commands_of("docs/quickstart.md"):
        if any(word.startswith("examples/") for word in words):
            execute(parse(words))
    assert Path("fit.html").exists() and Path("run-1/report.html").exists()
    found = run()
    assert_recovered(found["result"], theta=20, growth=2)
    assert found["analysis"].choice.scenario == 3


@pytest.mark.thorough
@example_of("docs/python.md")
def test_likelihoods_from_python(run):
    found = run()
    assert_recovered(found["result"], theta=5, growth=1)
    assert 0 < found["se"] < found["age"] / 10 and Path("surface.png").exists()


@example_of("docs/input.md")
def test_reading_a_vcf(run):
    trees = msprime.sim_ancestry(3, sequence_length=20_000, population_size=10_000, random_seed=1)
    trees = msprime.sim_mutations(trees, 2e-8, random_seed=1)
    text = trees.as_vcf(individual_names=["a", "b", "c"], position_transform=lambda x: np.maximum(x, 1))
    Path("calls.vcf.gz").write_bytes(gzip.compress(text.encode()))
    Path("pops.txt").write_text("a YRI\nb YRI\nc CEU\n")
    run()
    spectra = jaxsfs.read_spectra("spectra.csv")
    assert list(spectra.n) == [4] * 4 and 0 < spectra.sites <= trees.num_sites


@example_of("docs/simulation.md")
def test_simulating_from_python_and_by_the_command(run):
    spectra = run()["spectra"]
    Path("examples").unlink()  # the command writes there
    Path("examples").mkdir()
    (words,) = commands_of("docs/simulation.md")
    execute(parse(words))
    assert np.array_equal(jaxsfs.read_spectra("examples/growing.csv").counts, spectra.counts)


@pytest.mark.thorough
@example_of("docs/models.md")
def test_fitting_a_bottleneck(run):
    assert_recovered(run()["result"], bottleneck_size=0.05)


@pytest.mark.thorough
@example_of("docs/inference.md")
def test_what_follows_a_fit(run):
    found = run()
    assert_recovered(found["result"], theta=3, growth=2)
    assert np.isfinite(found["slope"]).all() and found["choice"].probabilities[2] < 0.05


@pytest.mark.thorough
@example_of("docs/analysis.md")
def test_choice_and_estimation(run):
    found = run()
    assert found["choice"].scenario == 3 and found["estimates"]["r"].median == pytest.approx(0.3, abs=0.1)


@pytest.mark.thorough
@example_of("docs/tables.md")
def test_a_table_of_snps(run):
    assert run()["table"].statistics.shape == (2000, 16)


@pytest.mark.thorough
@example_of("docs/markers.md")
def test_a_table_of_microsatellites(run):
    assert run()["table"].statistics.shape == (500, 16)


@pytest.mark.thorough
@example_of("docs/clusters.md")
def test_a_table_from_a_cluster(run):
    subprocess.run([sys.executable, "example.py"], check=True, timeout=600)
    assert abc.open_table("run", "examples/admixture").records == 2000


@pytest.mark.thorough
@example_of("docs/core.md")
def test_the_array_core(run):
    found = run()
    assert (found["slopes"] > 0).all() and found["curvature"] < 0 and found["estimate"].ess.min() > 10
    assert found["records"].complete.all() and np.isfinite(found["records"].statistics).all()


@example_of("docs/dadi-ms.md")
def test_dadis_parameters_come_back(run):
    """In dadi's units, N_ref = 1,000 individuals tripled T = 0.4 ago: 800 generations."""
    demography = msprime.Demography.isolated_model([3000])
    demography.add_population_parameters_change(800, initial_size=1000)
    trees = msprime.sim_ancestry(10, demography=demography, num_replicates=5_000, random_seed=1)
    lengths = np.mean([tree.allele_frequency_spectrum(mode="branch", polarised=True) for tree in trees], axis=0)
    counts = lengths * 5000 / (4 * 1000)
    Path("population.fs").write_text(f"21 unfolded\n{' '.join(map(str, counts))}\n1{' 0' * 19} 1\n")
    assert run()["in_dadi"] == pytest.approx({"nu": 3, "T": 0.4, "theta": 5000}, rel=0.1)


def test_ms_options_mean_what_demes_takes_them_for():
    rows = re.findall(r"^\| `(-[^`]+)` \| `(--[^`]+)` \|$", text_of("docs/dadi-ms.md"), re.MULTILINE)
    assert len(rows) >= 4
    times = np.array([0.03, 0.15, 0.3, 0.7])
    for theirs, ours in rows:
        # Demes needs growth to end.
        (deme,) = demes.from_ms(f"{theirs} -eG 1 0", N0=1000).demes
        args = parse(["loglik", "loci.csv", "--theta", "1", *ours.split()])
        expected = [deme.size_at(2 * 1000 * time) / 1000 for time in times]
        assert jaxsfs.Model(**model_keywords(args)).sizes(times) == pytest.approx(expected), theirs


def test_every_command_parses():
    commands = [words for page in PAGES for words in commands_of(page) if not {"--help", "--version"} & set(words)]
    assert len(commands) > 15
    for words in commands:
        assert callable(parse(words).run), words


def anchors_of(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each local link's file and anchor."""
    targets = [link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)) if "://" not in link]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert {page for page in PAGES if page.parent != ROOT} - {index} <= {file for file, _ in links_of(index)}


def test_the_architecture_page_has_the_layers():
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \|", text_of("docs/architecture.md"), re.MULTILINE)
    assert {part: int(layer) for layer, part in rows} == LAYERS


def api_rows():
    """Each row's name, its arguments if it is a call, and its last cell."""
    return re.findall(
        r"^\| `([\w.]+)(\(.*\))?` \|(?:.*\|)? (.*) \|$", text_of("docs/api.md").partition("\n## ")[2], re.MULTILINE
    )


def has(kind, attribute):
    """As a method, a property, a field, or something that its constructor sets."""
    fields = getattr(kind, "__dataclass_fields__", ())
    return hasattr(kind, attribute) or attribute in fields or attribute in kind.__init__.__code__.co_names


def test_the_api_reference_has_every_public_name():
    inner = (f"{part}.{name}" for part in ("abc", "core") for name in getattr(jaxsfs, part).__all__)
    public = {*jaxsfs.__all__, *inner} - {"abc", "core", "__version__"}
    assert {name for name, _, _ in api_rows() if name.count(".") < 2} == public


def test_the_api_reference_has_the_codes_arguments_and_attributes():
    groups = re.findall(r"^\| `([A-Z]+)` \| `(.*?)` \|", text_of("docs/api.md"), re.MULTILINE)
    for name, arguments, last in api_rows():
        item = attrgetter(name)(jaxsfs)
        if arguments:
            for group, keywords in groups:
                arguments = arguments.replace(group, keywords)
            parameters = inspect.signature(item).parameters.values()
            bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])
            assert arguments == str(bare).replace("'", '"'), name
        for attribute in re.findall(r"`\.(\w+)`" if arguments else r"`(\w+)`", last):
            assert has(item, attribute), (name, attribute)
