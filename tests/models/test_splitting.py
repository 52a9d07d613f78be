import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jaxsfs.models.splitting import split_law


@pytest.mark.parametrize("beta", [-1.99, -1, 0, 3, 50])
def test_the_law_is_aldous_s(beta):
    law = split_law(beta, 40)
    for m in range(2, 41):
        x = np.arange(1, m)
        log_f = special.gammaln(x + beta + 1) - special.gammaln(x + 1)
        assert_allclose(law[m, 1:m], special.softmax(log_f + log_f[::-1]), rtol=1e-11)
    assert_allclose(law.sum(axis=1), np.arange(41) >= 2)


def test_kingman_s_splits_are_uniform_and_others_are_not():
    assert_allclose(split_law(0, 1024)[1024, 1:-1], 1 / 1023)
    assert not np.allclose(split_law(0.1, 1024)[1024, 1:-1], 1 / 1023)


def test_large_beta_tends_to_coin_tosses():
    tosses = stats.binom.pmf(np.arange(1, 12), 12, 0.5)
    assert_allclose(split_law(1e6, 12)[12, 1:-1], tosses / tosses.sum(), rtol=1e-4)
