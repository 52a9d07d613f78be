"""Composite-likelihood fits by moments, with Godambe intervals. It runs in a Python that has moments.

python moments_fit.py DATA_SETS.npz growth|bottleneck TRUTH_JSON
"""

import json
import sys
import time

import moments
import numpy as np


def growth(parameters, sizes):
    theta, rate = parameters
    span = np.log1p(30 * rate) / rate  # no lineage outlasts it
    spectrum = moments.Spectrum(moments.LinearSystem_1D.steady_state_1D(sizes[0]) * np.exp(-rate * span))
    spectrum.integrate(lambda t: [np.exp(-rate * (span - t))], span)
    return theta * spectrum


def bottleneck(parameters, sizes):
    theta, size, start, duration = parameters
    spectrum = moments.Spectrum(moments.LinearSystem_1D.steady_state_1D(sizes[0]))
    spectrum.integrate([size], duration)
    spectrum.integrate([1], start)
    return theta * spectrum


def fit(counts, model, truth, rng):
    """The search starts at the truth, which can only help it."""
    began, names = time.process_time(), list(truth)
    start = np.array(list(truth.values()), float) * [len(counts) if name == "theta" else 1 for name in names]
    data = moments.Spectrum(np.pad(counts.sum(axis=0), 1))
    limits = {"lower_bound": list(start / 100), "upper_bound": list(start * 100)}
    best = moments.Inference.optimize_log_fmin(start, data, model, **limits, multinom=False, maxiter=400)
    resampled = [moments.Spectrum(np.pad(rng.choice(counts, len(counts)).sum(axis=0), 1)) for _ in range(100)]
    try:
        errors = moments.Godambe.GIM_uncert(model, resampled, list(best), data, log=True, multinom=False)
    except np.linalg.LinAlgError:
        errors = np.full(len(best), np.inf)
    best[0] /= len(counts)
    ends = best[:, None] * np.exp(np.outer(np.minimum(np.nan_to_num(errors, nan=np.inf), 100), [-1.96, 1.96]))
    found = {"estimates": dict(zip(names, best.tolist(), strict=True)), "cpu": time.process_time() - began}
    return found | {"intervals": dict(zip(names, ends.tolist(), strict=True))}


if __name__ == "__main__":
    path, name, truth = sys.argv[1:]
    model, rng = {"growth": growth, "bottleneck": bottleneck}[name], np.random.default_rng(1)
    print(json.dumps([fit(counts, model, json.loads(truth), rng) for counts in np.load(path)["counts"]]))
