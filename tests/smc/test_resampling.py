import jax
import numpy as np
import pytest

from jaxsfs.smc.filter.resampling import masses, resample, thin
from jaxsfs.smc.sums import running_total

DRAWS = (np.arange(2**16, dtype=np.float32) + 0.5) / 2**16  # every draw that the selection can tell apart


@pytest.mark.parametrize("select", [thin, resample])
@pytest.mark.parametrize("spread", [0.1, 3, 100])
def test_every_live_item_keeps_its_weight_on_average(select, spread):
    rng = np.random.default_rng(1)
    scores = np.where(rng.random(48) < 0.2, -np.inf, spread * rng.normal(size=48)).astype(np.float32)
    index, log_factor = map(np.asarray, jax.vmap(lambda draw: select(masses(scores), 16, draw))(DRAWS))
    means = np.bincount(index.ravel(), np.exp(log_factor.astype(float)).ravel(), 48) / len(DRAWS)
    assert means == pytest.approx(np.isfinite(scores).astype(float), abs=1e-5)
    if select is thin:
        assert np.all((np.diff(index) > 0) | np.isinf(log_factor[:, 1:]))


@pytest.mark.parametrize("width", [16, 80])
def test_running_totals(width):
    values = np.random.default_rng(2).integers(9, size=(3, width)).astype(np.float32)
    assert np.array_equal(running_total(values), values.cumsum(axis=1))
    assert np.array_equal(running_total(values, np.int32), values.cumsum(axis=1))
    assert np.array_equal(running_total(values, reverse=True), values[:, ::-1].cumsum(axis=1)[:, ::-1])
