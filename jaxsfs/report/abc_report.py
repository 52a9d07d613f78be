"""The report of a whole analysis."""

from jaxsfs.abc.analysis.results import DISTURBED, FLAWED, Analysis, Check
from jaxsfs.abc.dependence import LACKING, Disequilibrium
from jaxsfs.abc.project import Project
from jaxsfs.abc.tables.manifest import CLASSIC, IMPORTED, WEIGHTED
from jaxsfs.forests.misfit import FLAG_BELOW
from jaxsfs.report import abc_tables as tables
from jaxsfs.report.abc_plots import plot_check, plot_choice, plot_estimates, plot_importance
from jaxsfs.report.page import Page
from jaxsfs.report.scenarios import plot_scenarios

_SIMULATIONS = {
    WEIGHTED: "simulated by jaxsfs, with SNPs placed on genealogies in proportion to their length",
    CLASSIC: "simulated by jaxsfs, with one mutation on each genealogy as in DIYABC",
    IMPORTED: "imported from a table in DIYABC's format",
}
_METHODS = {
    "learned": "Five neural networks were trained on the statistics, each leaving out a fifth of the records. Their"
    " outputs on the records left out were the features of random forests, which gave scenario probabilities and"
    " posterior quantiles. Errors are out of bag, and for records that the network had not seen.",
    "classic": "Scenarios were chosen by a random forest on the statistics and their LDA axes (Pudlo et al. 2016), and"
    " parameters estimated by quantile regression forests on the statistics and their PLS axes (Raynal et al. 2019),"
    " as in DIYABC Random Forest (Collin et al. 2021). Errors are out of bag.",
}
_FLAWS = "They also learned from {:,} further records with flaws: weak migration{}."
_SNP_FLAWS = ", an unsampled source, genotype error, allele dropout and uneven filters"
_FLAWLESS = (
    "No record has genotype error, or gene flow that its scenario lacks, so the errors and intervals leave those out."
)
_INDEPENDENT = "Nor are an imported table's individuals inbred, or its autosomal loci linked."
_ROBUST = (
    "As the data lie far from all records, the networks were trained and tested on records in which whole families of"
    " statistics were shifted at random, and their disagreement on the data was added to the posteriors."
)
_FITTING = "The data look like the simulations, on which the probabilities and intervals are calibrated."
_MISFITTING = "The data do not look like the scenarios' simulations, so the true errors may be larger."


def analysis_report(project: Project, analysis: Analysis) -> str:
    """One HTML page that needs no other file."""
    choice, estimates = analysis.choice, analysis.estimates
    page = Page("Scenario choice and parameter estimates")
    page.paragraph(f"{tables.verdict(choice)} {tables.fit_line(analysis.check, 'the prior')}")
    for warning in analysis.warnings:
        page.warning(warning)
    _model(page, project)
    page.heading("Can these scenarios produce the data?")
    _check(page, analysis.check, "the prior")
    page.heading("Scenario choice")
    _table(page, tables.choice_rows(choice), "Each ± is a Monte Carlo standard error.")
    page.figure(plot_choice(choice), "Support for each scenario, and whether the forest has enough trees.")
    _table(page, tables.confusion_rows(choice), "Confusion matrix of the test records.")
    if estimates.targets:
        page.heading(f"Parameters under scenario {estimates.scenario}")
        caption = "NMAE is the median's mean relative error over the prior, and local NMAE that near the data."
        _table(
            page,
            tables.estimate_rows(estimates),
            f"{caption} Coverage is the share of 90% intervals that hold the truth.{tables.tested_line(estimates)}",
        )
        page.figure(plot_estimates(estimates), "Priors and posteriors. Times are in generations, sizes in individuals.")
    if analysis.predictive is not None:
        page.heading("Does the fitted scenario reproduce the data?")
        _check(page, analysis.predictive, "the posterior")
    importances = {"scenario choice": choice.importance} | {name: e.importance for name, e in estimates.targets.items()}
    if importances := {title: values for title, values in importances.items() if values}:
        page.heading("Which statistics matter")
        page.figure(
            plot_importance(importances), "Decrease in impurity. The dashed line marks the best column of noise."
        )
    page.heading("Methods")
    page.paragraph(_methods(project, analysis))
    return page.html()


def check_report(check: Check, predictive: Check | None = None) -> str:
    """The checks alone."""
    page = Page("Can these scenarios produce the data?")
    _check(page, check, "the prior")
    if predictive is not None:
        page.heading("Does the fitted scenario reproduce the data?")
        _check(page, predictive, "the posterior")
    return page.html()


def _table(page: Page, rows: tables.Rows, caption: str) -> None:
    if len(rows) > 1:
        page.table(rows[0], rows[1:], caption)


def _model(page: Page, project: Project) -> None:
    model = project.model
    page.heading("Scenarios and priors")
    drawing = plot_scenarios(model, project.sources.labels if project.has_design else ())
    key = "" if model.capacity.is_plain else " Wedges are growth, and dashed arrows in a band are migration."
    page.figure(drawing, f"The present is at the bottom, and arrows follow lineages back in time.{key} Not to scale.")
    conditions = f"Conditions: {', '.join(model.condition_lines) or 'none'}."
    page.table(["Parameter", "Prior"], ([name, prior.in_words()] for name, prior in model.priors.items()), conditions)
    if model.mutation:
        rows = ([str(number), group.in_words()] for number, group in enumerate(model.mutation, 1))
        page.table(["Group", "Mutation"], rows, "The priors of each group's means are above.")


def _check(page: Page, check: Check, source: str) -> None:
    page.paragraph(tables.fit_line(check, source))
    page.figure(plot_check(check), f"The data among simulations from {source}.")
    if len(check.scenario_p_values) > 1:
        _table(page, tables.scenario_fit_rows(check), "Goodness of fit of each scenario. A small p is a poor fit.")
    _table(page, tables.extreme_rows(check), "The most extreme statistics. About 2% of all lie this far out by chance.")


def _estimator(analysis: Analysis, has_snps: bool) -> str:
    """The method that answered for these data, and how far its errors hold for them."""
    choice, flawed = analysis.choice, analysis.settings.get("flawed_records")
    answers = [answer for answer in (choice, analysis.estimates) if answer]
    robust = any(answer.tested_on == DISTURBED for answer in answers)
    checks = [check.misfit for check in (analysis.check, analysis.predictive) if check]
    doubtful = robust or any(checks) or any(answer.fit_p_value < FLAG_BELOW for answer in answers)
    sentences = {
        _METHODS[choice.method]: True,
        _FLAWS.format(flawed or 0, _SNP_FLAWS * has_snps): flawed,
        _FLAWLESS: not flawed,
        _INDEPENDENT: analysis.settings["simulation"] == IMPORTED,
        _ROBUST: robust,
        tables.TESTED_ON[FLAWED]: any(answer.tested_on == FLAWED for answer in answers),
        _MISFITTING: doubtful,
        _FITTING: choice.method == "learned" and not doubtful and LACKING not in " ".join(choice.warnings),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def _methods(project: Project, analysis: Analysis) -> str:
    settings, data = analysis.settings, ""
    design, markers = (project.sources.design, project.sources.markers) if project.has_design else (None, None)
    if design:
        kept = design.filter_text
        data = f"The data were {len(design.kinds):,} SNPs ({kept}) in {len(design.labels)} samples. "
    if markers:
        data += f"There were these loci in {len(markers.labels)} samples. {'. '.join(tables.group_lines(markers))}. "
    if project.has_design:
        data += "".join(f"{note} " for note in Disequilibrium.of_table(settings).notes(project.sources.labels, design))
    simulation = settings["simulation"]
    origin = "simulated by jaxsfs" if markers and not design and simulation != IMPORTED else _SIMULATIONS[simulation]
    origin += "" if settings["table_seed"] is None else f" (seed {settings['table_seed']})"
    versions = ", ".join(f"{name} {version}" for name, version in settings["versions"].items())
    return (
        f"{data}The reference table had {settings['records']:,} records of {len(analysis.check.tails):,} summary"
        f" statistics under {len(project.model.scenarios)} scenarios, {origin}."
        f" {_estimator(analysis, design is not None)} Each forest had {settings['trees']} trees, and the analysis had"
        f" seed {settings['seed']}. Goodness of fit compares the data's distance from its nearest simulations, on"
        f" whitened statistics, with that of held-out simulations. Software: {versions}."
    )
