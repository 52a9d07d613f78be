"""Shapes, batching and cores change the cost, never the answer."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest

from jaxsfs import InputError, Spectra, loglik, scan
from jaxsfs._runtime import workers
from jaxsfs.likelihood import kernels
from jaxsfs.likelihood.shapes import lay_out

MIXED = Spectra.from_counts([[3, 1, 0, 2], [5, 0, 0, 1], [1, 1, 1, 0], [2, 4, 0, 0, 0, 1, 0], [7, 0]])
OPTIONS = {"theta": 3, "growth": 1, "sampler": "filter", "particles": 1024}


@pytest.mark.thorough
@pytest.mark.parametrize("more", [{}, {"particles": 12_000}, {"theta_shape": 2.0}], ids=str)
def test_loci_of_several_sizes_side_by_side_match_loci_alone(more, accelerator):
    """An accelerator takes many lanes at once. Rounding may then tip a draw, so the match is statistical."""
    alone = loglik(MIXED, **OPTIONS | more)
    accelerator(lanes=4)  # a locus's banks then run on from one batch into the next
    together = loglik(MIXED, **OPTIONS | more)
    assert together.loglik == pytest.approx(together.locus_loglik.sum())
    assert together.se == pytest.approx(np.linalg.norm(together.locus_se))
    assert np.all(np.abs(together.locus_loglik - alone.locus_loglik) < 2 * alone.locus_se)
    assert np.median(np.abs(together.locus_loglik - alone.locus_loglik) / alone.locus_se) < 0.1


@pytest.mark.thorough
@pytest.mark.parametrize("model", [{}, {"theta_shape": 2.0}], ids=str)
def test_a_scan_that_is_added_up_on_the_device_matches_one_on_the_host(model, accelerator):
    grid = {"theta": np.linspace(2.5, 3.5, 9), "growth": np.linspace(0.5, 1, 8), "beta": np.linspace(-0.1, 0.1, 2)}
    alone = scan(MIXED, **grid, **model, sampler="filter", particles=1024)
    accelerator(lanes=4)
    together = scan(MIXED, **grid, **model, sampler="filter", particles=1024)
    assert np.all(np.abs(together.loglik - alone.loglik) < alone.se) and np.ptp(alone.loglik) > 5 * alone.se.max()
    assert together.se == pytest.approx(alone.se, rel=0.3)


def test_the_number_of_cores_changes_nothing(monkeypatch):
    results, pools = [], []

    def pool(threads):
        pools.append(threads)
        return ThreadPoolExecutor(threads)

    monkeypatch.setattr(workers, "ThreadPoolExecutor", pool)
    for cores in (1, 5):
        pools.clear()
        context = copy_context()
        context.run(workers.allotted_cores.set, cores)
        results.append(context.run(loglik, MIXED, **OPTIONS).locus_loglik)
        assert set(pools) == {cores}
    assert np.array_equal(*results)


def test_new_sample_sizes_and_parameters_compile_nothing():
    loglik(MIXED, **OPTIONS)
    before = kernels.growth_banks.kernel()._cache_size(), kernels.growth_sums.kernel()._cache_size()
    loglik(Spectra.from_counts([[2] + [0] * size for size in range(1, 14)]), **OPTIONS | {"theta": 9.5, "beta": 2})
    assert (kernels.growth_banks.kernel()._cache_size(), kernels.growth_sums.kernel()._cache_size()) == before


def test_every_sample_size_fits_in_a_few_shapes():
    spectra = Spectra.from_counts([[1] * min(n - 1, 20) + [0] * max(n - 21, 0) for n in range(2, 1025)])
    layout = lay_out(spectra, spectra.n > 0, None, 1)
    assert len(layout.shapes) <= 8
    widths, columns, *_ = np.array(layout.shapes)[layout.labels].T
    assert np.all(widths > spectra.n) and np.all(columns > np.count_nonzero(spectra.counts, axis=1))


def test_a_locus_past_the_limit_is_refused_by_name():
    with pytest.raises(InputError, match="locus wide has sites in 999 frequency classes"):
        loglik(Spectra.from_counts([1] * 999, names=["wide"]), theta=1)
