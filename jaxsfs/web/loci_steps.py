"""The steps of an analysis by likelihood."""

from jaxsfs.web.fields import Field, Step
from jaxsfs.web.folder import Folder
from jaxsfs.web.jobs import Job

_SCOPE = "loci"
_READING = (
    Field(
        "input",
        "Files",
        "Alignments, one for each locus; or a VCF, tree sequence, ms output or table of spectra.",
        kind="files",
        required=True,
    ),
    Field("window", "Bases in a locus", "To cut a genome or a long alignment into loci.", kind="whole"),
    Field("mask", "What was sequenced", "A BED file. RAD, GBS and capture data need it for real units.", kind="file"),
    Field("total-length", "Bases sequenced", "Their sum, if there is no such file.", kind="count"),
    Field("outgroup", "Outgroup", "The sequence or sample that shows the ancestral alleles."),
    Field("folded", "Count minor alleles, as the ancestral ones are unknown", kind="check", rare=True),
    Field("popmap", "Population map", "Lines of a sample and its population.", kind="file", rare=True),
    Field("pop", "Population", "The one to keep.", rare=True),
    Field("bed", "Loci as a BED file", kind="file", rare=True),
)
_HISTORIES = {
    "": "Growth, or a richer one if the data need it",
    "--growth 0": "Constant size",
    "--bottleneck": "A bottleneck",
    "--skyline": "A skyline of six steps",
}
_MODEL = (
    Field("history", "History", kind="choice", choices=_HISTORIES),
    Field("beta", "Tree balance β", "0 is the standard coalescent. Empty to estimate it.", kind="real"),
)
_SEED = Field("seed", "Random seed", kind="whole", rare=True)
_UNITS = (
    Field(
        "mutation-rate", "Mutation rate", "Per base and generation, for sizes in individuals.", kind="real", rare=True
    ),
    Field("length", "Bases in a locus", "If the data do not say.", kind="count", rare=True),
    Field("ploidy", "Ploidy", "Empty for what the data show, or 2.", kind="whole", rare=True),
    Field("generation-time", "Years in a generation", kind="real", rare=True),
)


def loci_steps(folder: Folder) -> list[Step]:
    """The later ones appear once loci have been read, and belong to those loci."""
    table = folder.free_name("spectra", ".csv")
    about = "Each locus becomes a site frequency spectrum. Check what was left out."
    steps = [
        Step("spectra", "1 Load loci", about, "Read the loci", _SCOPE, ["spectra"], _READING, ["--out", table], [table])
    ]
    if not (loci := Job.of(folder.root, _SCOPE, "spectra").result.get("out")):
        return steps
    report, each = folder.free_name("fit", ".html"), folder.free_name("loci", ".csv")
    plot, grid = (folder.free_name("surface", suffix) for suffix in (".png", ".csv"))
    axes = (
        Field("theta", "θ", "From:to:points.", "2:60:20", kind="axis", required=True),
        Field("growth", "Growth g", "From:to:points, or one value.", "0:10:11", kind="axis"),
        Field("beta", "β", "From:to:points, or one value.", "0", kind="axis"),
    )
    rate = Field("fdr", "False discovery rate", default="0.05", kind="real")
    return [
        *steps,
        Step(
            "fit",
            "2 Fit a history",
            "θ is 4N₀ times a locus's mutation rate. The report has the surface, checks and outliers.",
            "Fit",
            loci,
            ["fit", loci],
            [*_MODEL, *_UNITS, _SEED],
            ["--report", report],
            [report],
        ),
        Step(
            "scan",
            "3 The likelihood surface",
            "On a grid of your own, such as one around the fit.",
            "Draw the surface",
            loci,
            ["scan", loci],
            [*axes, _SEED],
            ["--plot", plot, "--out", grid],
            [plot, grid],
        ),
        Step(
            "outliers",
            "4 Outlier loci",
            "Loci that the fitted history does not explain, as after selection.",
            "Find outliers",
            loci,
            ["outliers", loci],
            [*_MODEL, rate, _SEED],
            ["--out", each],
            [each],
        ),
    ]
