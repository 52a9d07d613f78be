import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxsfs._runtime.draws import _log, _sine, gamma, poisson, subkey, threefry, uniform

DRAWS = 100_000
LEVEL = 1e-4
KEY = jax.random.key(7)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    with jax.enable_x64(request.param is np.float64):
        yield request.param


@pytest.mark.parametrize(
    ("counter", "key", "answer"),
    [  # Random123's known answers for threefry2x32 with 13 rounds
        ((0, 0), (0, 0), (0x9D1C5EC6, 0x8BD50731)),
        ((0xFFFFFFFF,) * 2, (0xFFFFFFFF,) * 2, (0xFD36D048, 0x2D17272C)),
        ((0x243F6A88, 0x85A308D3), (0x13198A2E, 0x03707344), (0xBA3E4725, 0xF27D669E)),
    ],
)
def test_known_answers(counter, key, answer):
    words = threefry(jax.random.wrap_key_data(np.uint32(key)), *np.uint32(counter))
    assert tuple(map(int, words)) == answer


def test_uniforms_are_flat_and_independent(dtype):
    @jax.jit
    def draw(key):
        keys = jax.vmap(subkey, (None, 0))(key, jnp.arange(DRAWS))
        by_key = jax.vmap(lambda key: uniform(key, (), dtype))(keys)
        return jnp.stack([by_key, *(uniform(key, (DRAWS,), dtype, stream) for stream in (0, 1))])

    rows = np.asarray(draw(KEY))
    assert rows.dtype == dtype
    assert all(stats.kstest(row, "uniform").pvalue > LEVEL for row in rows)
    correlations = np.corrcoef(np.vstack([rows[:, 1:], rows[:, :-1]])) - np.eye(6)
    assert np.abs(correlations).max() < 4 / np.sqrt(DRAWS)


@pytest.mark.parametrize("word", [0, 0xFFFFFFFF])
def test_extreme_bits_stay_inside_the_interval(dtype, word, monkeypatch):
    monkeypatch.setattr("jaxsfs._runtime.draws.threefry", lambda *_: (jnp.uint32(word),) * 2)
    assert 0 < uniform(KEY, (), dtype) < 1


def test_gamma_follows_its_law(dtype):
    shapes = np.array([1, 1.5, 2, 7, 300, 1e5], dtype)
    draws = np.asarray(jax.jit(gamma)(KEY, np.repeat(shapes[:, None], DRAWS, axis=1)))
    assert draws.dtype == dtype
    for a, row in zip(shapes.tolist(), draws.astype(float), strict=True):
        assert stats.kstest(row, stats.gamma(a).cdf).pvalue > LEVEL
        assert stats.kstest(row, stats.gamma(a + 0.05 * a**0.5).cdf).pvalue < LEVEL


def test_poisson_follows_its_law(dtype):
    means = np.array([0.01, 1, 9.99, 10, 37, 900, *([1e6] if dtype is np.float64 else [])], dtype)
    draws = np.asarray(jax.jit(poisson)(KEY, np.repeat(means[:, None], DRAWS, axis=1)))
    jitter = np.random.default_rng(0).random(DRAWS)

    def pvalue(row, mean):
        law = stats.poisson(mean)
        return stats.kstest(law.cdf(row - 1) + jitter * law.pmf(row), "uniform").pvalue

    for mean, row in zip(means.tolist(), draws, strict=True):
        assert pvalue(row, mean) > LEVEL
        assert pvalue(row, mean + 0.2 * mean**0.5) < LEVEL


@pytest.mark.parametrize("sampler", [gamma, poisson])
def test_batching_leaves_draws_unchanged_and_bad_parameters_end(sampler):
    keys = jax.random.split(KEY, 50)
    parameters = np.float32([1, 3, 20, np.nan, np.inf, 0, -5])
    together = jax.jit(jax.vmap(sampler, (0, None)))(keys, parameters)
    np.testing.assert_allclose(together[9, :3], jax.jit(sampler)(keys[9], parameters)[:3], rtol=1e-6)
    assert sampler is gamma or not together[:, 5].any()


def test_vectorised_functions_match_the_library():
    positive = np.concatenate([np.geomspace(1e-300, 1e300, 999), 1 + np.geomspace(1e-15, 1, 999)])
    angles = np.linspace(-np.pi / 2, np.pi / 2, 999)
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.jit(_log)(positive), np.log(positive), rtol=1e-15)
        np.testing.assert_allclose(jax.jit(_sine)(angles), np.sin(angles), rtol=1e-15)
