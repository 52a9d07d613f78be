import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsfs.search import chebyshev
from jaxsfs.search.evolution import evolve
from jaxsfs.search.gradient import ascend

SEARCHES = {
    "gradient": lambda function: ascend(function, jnp.array([[-1.0, 1.0], [0.0, 0.0]])),
    "evolution": lambda function: evolve(function, jax.random.key(0), 2),
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("centre", "expected"), [((0.3, -0.5), (0.3, -0.5)), ((1.5, 0.7), (1, 0.3))])
def test_a_tilted_bowl_s_maximum_inside_and_on_a_face(search, centre, expected):
    def function(point):
        x, y = point - jnp.array(centre)
        return -(x**2) - 10 * (y - 0.8 * x) ** 2

    assert np.asarray(SEARCHES[search](function)) == pytest.approx(expected, abs=3e-3)


def test_interpolation_reproduces_a_smooth_function():
    def function(x, y, z):
        return np.exp(x) * np.cos(y + x) + 0 * z

    coefficients = chebyshev.interpolate(function(*np.meshgrid(*map(chebyshev.nodes, (12, 9, 1)), indexing="ij")))
    axes = list(np.random.default_rng(0).uniform(-1, 1, (3, 4)))
    expected = function(*np.meshgrid(*axes, indexing="ij"))
    assert chebyshev.on_grid(coefficients, axes) == pytest.approx(expected, abs=1e-6)
    with jax.enable_x64(True):
        assert chebyshev.at_point(coefficients, jnp.array(axes)[:, 0]) == pytest.approx(expected[0, 0, 0], abs=1e-6)
