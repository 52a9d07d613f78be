"""Our random draws against ``jax.random``'s."""

import time

import jax
import jax.numpy as jnp

from benchmarks.measure import show
from jaxsfs._runtime import draws
from jaxsfs._runtime.compiling import wide_jit

LANES, STEPS = 1_024, 1_000
PAIRS = {
    "Uniform, float32": (
        lambda key: draws.uniform(key, (LANES,), jnp.float32),
        lambda key: jax.random.uniform(key, (LANES,), jnp.float32),
    ),
    "Gamma": (
        lambda key: draws.gamma(key, jnp.linspace(1, 9, LANES)),
        lambda key: jax.random.gamma(key, jnp.linspace(1, 9, LANES)),
    ),
    "Poisson": (
        lambda key: draws.poisson(key, jnp.linspace(0, 30, LANES)),
        lambda key: jax.random.poisson(key, jnp.linspace(0, 30, LANES)),
    ),
}


def costs(draw, fold, generator="threefry2x32"):
    """The CPU nanoseconds of a draw in a loop, as the simulators make them, and the seconds to compile that."""
    loop = wide_jit(lambda key: jax.lax.fori_loop(0, STEPS, lambda i, x: x + draw(fold(key, i)), jnp.zeros(LANES)))
    seconds = []
    for _ in range(3):
        start = time.process_time()
        loop(jax.random.key(0, impl=generator)).block_until_ready()
        seconds.append(time.process_time() - start)
    return min(seconds) / (LANES * STEPS) * 1e9, seconds[0] - min(seconds)


def random_draws(args=None):
    rows = []
    for name, (ours, theirs) in PAIRS.items():
        own, peer = costs(ours, draws.subkey), costs(theirs, jax.random.fold_in)
        # JAX's Poisson draws take Threefry alone.
        philox = "" if name == "Poisson" else costs(theirs, jax.random.fold_in, "philox4x32")[0]
        rows.append([name, own[0], peer[0], philox, own[1], peer[1]])
    show("Random draws", ["Draw", "Ours, ns", "JAX's Threefry", "Its Philox", "Our compiling, s", "Its"], rows)
