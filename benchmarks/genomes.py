"""What recombination and repeated mutation do to estimates, and how well sweeps are found."""

from collections import Counter
from dataclasses import replace

import msprime
import numpy as np
from scipy.stats import false_discovery_control

import jaxsfs
from benchmarks.measure import show
from jaxsfs.data.gametes import failing_loci
from tests.reference.genomes import CLEAN_KINDS, changed_by_the_audit
from tests.reference.peers import msprime_counts, recombining, swept_counts

N, WINDOWS, THETA, GROWTH = 8, 3_000, 5, 1
# Bases in a window, ρ/θ, and the model under which a base can mutate twice.
SETTINGS = {
    "None": (1_000, 0, None),
    "ρ/θ = 0.03": (1_000, 0.03, None),
    "ρ/θ = 0.2": (1_000, 0.2, None),
    "ρ/θ = 1": (1_000, 1, None),
    "Repeated mutation, θ = 0.05 a base": (100, 0, msprime.JC69()),
}


def audit(args):
    changed, sets = Counter(), Counter()
    for seed in range(1_000, 1_600):
        sets[kind := CLEAN_KINDS[seed % len(CLEAN_KINDS)]] += 1
        changed[kind] += changed_by_the_audit(seed, args.work / "clean.vcf")
    rows = [[kind, sets[kind], changed[kind]] for kind in sets]
    show("Clean msprime genomes whose analysis the audit changes", ["History", "Data sets", "Changed"], rows)


def recombination(_):
    rows = []
    for label, (bases, ratio, model) in SETTINGS.items():
        windows = [_window(bases, ratio, model, seed) for seed in range(1, WINDOWS + 1)]
        whole = _spectra([(derived, 1) for derived, _ in windows])
        failed = np.isin(whole.names, whole.four_gamete_failures)
        treatments = {
            "Keep all": (whole, "full"),
            "Drop those that fail": (whole[~failed], "full"),
            "Cut at the first conflict": (_spectra([_cut(*window) for window in windows]), "full"),
            "A fifth as long, spaced": (_spectra([(d[:, at < 0.2], 0.2) for d, at in windows]), "full"),
            "Composite": (whole, "composite"),
        }
        default = (
            "Composite" if jaxsfs.fit(whole, free="theta", theta_shape=np.inf).likelihood == "composite" else "Keep all"
        )
        for name, (spectra, likelihood) in treatments.items():
            if failed.any() or name in ("Keep all", "Composite"):
                fit = jaxsfs.fit(spectra, free=["theta", "growth", "beta"], theta_shape=np.inf, likelihood=likelihood)
                scales = {"theta": 1 / spectra.lengths.mean(), "growth": 1, "beta": 1}
                cells = [
                    f"{fit.estimates[k] * s:.2f} ± {np.ptp(fit.intervals[k]) * s / 3.92:.2f}" for k, s in scales.items()
                ]
                rows.append([label, f"{failed.mean():.1%}", f"**{name}**" if name == default else name, *cells])
    title = f"{WINDOWS:,} msprime windows of n = {N}, with θ = {THETA}, g = {GROWTH} and β = 0; the default is in bold"
    show(title, ["Flaw", "Fail", "Treatment", "θ", "g", "β"], rows)


def _window(bases, ratio, model, seed):
    """Derived alleles at the sites that a reader would keep, and their positions from 0 to 1."""
    trees = recombining(N, bases, THETA / bases, ratio * THETA / bases, seed, GROWTH, model)
    calls = trees.genotype_matrix().T
    usable = (calls.min(axis=0, initial=9) == 0) & (
        np.where(calls, calls, 9).min(axis=0, initial=9) == calls.max(axis=0, initial=0)
    )
    return calls[:, usable] > 0, trees.sites_position[usable] / bases


def _fails(derived):
    return len(failing_loci(derived ^ derived[0], np.zeros(derived.shape[1], int))) > 0


def _cut(derived, positions):
    end = next((end for end in range(1, len(positions)) if _fails(derived[:, : end + 1])), None)
    return (derived, 1) if end is None else (derived[:, :end], max(positions[end], 1e-3))


def _spectra(pieces):
    counts = [np.bincount(derived.sum(axis=0), minlength=N)[1:] for derived, _ in pieces]
    spectra = jaxsfs.Spectra.from_counts(counts, lengths=[length for _, length in pieces])
    failures = [name for name, (derived, _) in zip(spectra.names, pieces, strict=True) if _fails(derived)]
    return replace(spectra, four_gamete_failures=failures)


def sweeps(_):
    """The model is fitted to each data set, outliers included, and D gets the same simulated null and FDR rule."""
    n, theta, sets, rows = 20, 10, 20, []

    def recombined(seed):
        genomes = (recombining(n, 1_000, theta / 1_000, theta / 1_000, 1_000 * seed + i) for i in range(1_000))
        return np.array([g.allele_frequency_spectrum(polarised=True, span_normalise=False)[1:n] for g in genomes])

    kinds = {
        "Neutral": (lambda seed: msprime_counts(n, 1_000, theta, 0, seed), 0),
        "Neutral, ρ = θ": (recombined, 0),
        "5% swept": (
            lambda seed: np.vstack([msprime_counts(n, 950, theta, 0, seed), swept_counts(n, 50, theta, seed)]),
            50,
        ),
    }
    for label, (counts_for, swept) in kinds.items():
        results = np.array(
            [_both_scans(jaxsfs.Spectra.from_counts(counts_for(seed)), seed) for seed in range(1, sets + 1)]
        )
        neutral = np.arange(1_000) < 1_000 - swept
        for method, p in zip(("`outliers`", "Tajima's D"), results.swapaxes(0, 1), strict=True):
            found = false_discovery_control(p, axis=1) <= 0.05
            false = found[:, neutral].sum(axis=1) / np.maximum(found.sum(axis=1), 1)
            matched = np.mean(p[:, ~neutral] <= np.quantile(p[:, neutral], 0.01)) if swept else 0
            power = [
                f"{share:.0%}" if swept else "" for share in (found[:, ~neutral].sum() / max(sets * swept, 1), matched)
            ]
            rate = f"{100 * false.mean():.1f} ± {100 * false.std(ddof=1) / sets**0.5:.1f}%"
            rows.append([label, method, f"{np.mean(p[:, neutral] <= 0.01):.2%}", rate, *power])
    header = ["Loci", "Method", "Neutral with p ≤ 1%", "FDR at 5%", "Sweeps found", "Found at 1% false positives"]
    show(f"{sets} data sets of 1,000 msprime loci, with n = {n} and θ = {theta}", header, rows)


def _both_scans(spectra, seed):
    model = jaxsfs.fit(spectra, free=["theta", "growth"], likelihood="composite").model
    scan = jaxsfs.outliers(spectra, model, seed=seed)
    null = jaxsfs.tajimas_d(jaxsfs.simulate(n=spectra.n[0], loci=scan.simulated, **model.keywords, seed=seed))
    lower = np.searchsorted(np.sort(np.nan_to_num(null)), np.nan_to_num(scan.tajimas_d), side="right")
    return scan.p, (lower + 1) / (len(null) + 1)
