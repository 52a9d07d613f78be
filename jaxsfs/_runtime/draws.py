"""Exact random draws for traced code that compile and run faster than ``jax.random``'s.

All come from Threefry-2x32 with 13 rounds (Salmon et al. 2011), written as array operations so that XLA fuses
it into its consumers. A counter is (element, stream), so a draw depends only on the key and its flat index,
under ``vmap`` too. Use a key for one draw; take more keys with ``subkey``.
"""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

_ROUNDS = 13
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)
_SUBKEY_STREAM = np.uint32(0xFFFFFFFF)  # draws count their streams up from 0
_INVERT_BELOW = 10  # Hörmann's hat holds from this mean up
_LOG_RATIO = (  # the coefficients of log(1 + x) / x for 1 + x from √½ to √2
    np.polynomial.Chebyshev.interpolate(lambda x: np.log1p(x) / x, 7, (0.5**0.5 - 1, 2**0.5 - 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef.astype(np.float32)
)
_Proposal = Callable[[Callable[[int], Array]], tuple[Array, Array]]
Words = tuple[Array, Array]  # keys as two arrays of uint32, such as ``threefry`` gives


def threefry(key: Array | Words, first: ArrayLike, second: ArrayLike) -> Words:
    """Encrypt the counters (``first``, ``second``), which broadcast with the key, to two uint32 words each."""
    words = key if isinstance(key, tuple) else jax.random.key_data(key)
    schedule = (words[0], words[1], words[0] ^ words[1] ^ _PARITY)
    x, y = jnp.broadcast_arrays(jnp.uint32(first) + schedule[0], jnp.uint32(second) + schedule[1])
    for step in range(_ROUNDS):
        bits = _ROTATIONS[step % 8]
        x = lax.add(x, y)  # lax traces several times faster than the operators
        left, right = lax.shift_left(y, np.uint32(bits)), lax.shift_right_logical(y, np.uint32(32 - bits))
        y = lax.bitwise_xor(x, lax.bitwise_or(left, right))
        if step % 4 == 3:
            turn = step // 4 + 1
            x, y = x + schedule[turn % 3], y + (schedule[(turn + 1) % 3] + np.uint32(turn))
    return x, y


def subkey(key: Array, index: ArrayLike) -> Array:
    """Return an independent typed key for each scalar ``index`` below 2**32, which may be traced."""
    return jax.random.wrap_key_data(jnp.stack(threefry(key, index, _SUBKEY_STREAM)), impl="threefry2x32")


def uniform(key: Array | Words, shape: Sequence[int] = (), dtype: DTypeLike = float, stream: ArrayLike = 0) -> Array:
    """Draw from the open interval (0, 1), on a grid of 2**23 (float32) or 2**52 (float64) midpoints.

    Parameters
    ----------
    key
        One typed JAX key.
    shape
        Of fewer than 2**32 elements.
    dtype
        float32 or float64; the default follows the float mode.
    stream
        Different streams of one key are independent. In a loop this saves a ``subkey`` a step.
    """
    high, low = threefry(key, lax.iota(np.uint32, math.prod(shape)).reshape(shape), stream)
    if jax.dtypes.canonicalize_dtype(dtype) == np.float64:
        mantissa = (high.astype(np.uint64) << 20) | (low >> 12).astype(np.uint64)
        return lax.bitcast_convert_type(mantissa | np.uint64(0x3FF << 52), np.float64) - (1 - 2.0**-53)
    return to_uniform(high)


def to_uniform(word: Array, bits: int = 23) -> Array:
    """The float32 midpoint in (0, 1) that the leading ``bits`` of a random uint32 stand for."""
    mantissa = lax.shift_right_logical(word, np.uint32(9))
    spare = 2 ** (23 - bits) - 1  # set to ones, and taken off again below
    above_one = lax.bitcast_convert_type(lax.bitwise_or(mantissa, np.uint32(0x7F << 23 | spare)), np.float32)
    return lax.sub(above_one, np.float32(1 + (spare - 1) * 2.0**-24))


def to_exponential(share: Array) -> Array:
    """Minus the log of a float32 in (0, 1), to 3e-7 of itself. XLA's log spends as much again on other inputs."""
    bits = lax.bitcast_convert_type(share, np.int32)
    exponent = lax.shift_right_arithmetic(lax.sub(bits, np.float32(0.5**0.5).view(np.int32)), np.int32(23))
    mantissa = lax.bitcast_convert_type(lax.sub(bits, lax.shift_left(exponent, np.int32(23))), np.float32)
    offset = lax.sub(mantissa, np.float32(1))
    total = lax.mul(offset, _LOG_RATIO[-1])
    for coefficient in _LOG_RATIO[-2::-1]:
        total = lax.mul(lax.add(total, coefficient), offset)
    return lax.sub(lax.mul(exponent.astype(np.float32), np.float32(-math.log(2))), total)


def gamma(key: Array | Words, shape_parameter: ArrayLike) -> Array:
    """Draw Gamma(a, rate 1) for each a ≥ 1 in ``shape_parameter``, by Marsaglia and Tsang's (2000) method.

    The result has the shape and the float type of the argument. It is not differentiable.
    """
    d = lax.stop_gradient(jnp.asarray(shape_parameter) - 1 / 3)

    def propose(draw: Callable[[int], Array]) -> tuple[Array, Array]:
        normal = jnp.sqrt(-2 * _log(draw(0))) * _sine(np.pi * (draw(1) - 0.5))  # Box and Muller's
        root = jnp.maximum(1 + normal / jnp.sqrt(9 * d), 0)
        t = root - 1
        # The published bound with its large terms cancelled by hand, which float32 needs at large a.
        bound = 3 * d * (_log(root) - t * (1 - t * (1 / 2 - t / 3)))
        return d * root**3, (root == 0) | (_log(draw(2)) >= bound)

    return _until_accepted(key, propose, jnp.zeros_like(d), jnp.ones(d.shape, bool))


def poisson(key: Array, mean: ArrayLike) -> Array:
    """Draw an int32 count for each ``mean`` in [0, 1e9]. Means above about 1,000 need float64.

    Small means are inverted; the rest use Hörmann's (1993) transformed rejection, PTRS.
    """
    mean = jnp.asarray(mean) * 1.0
    large = mean >= _INVERT_BELOW
    small_mean, large_mean = jnp.where(large, 0, mean), jnp.maximum(mean, _INVERT_BELOW)

    def add_term(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        count, term, rest = state
        passed = (rest > term) & (term > 0)  # rounding can leave the terms' sum short of the uniform
        return count + passed, jnp.where(passed, term * small_mean / (count + 1), 0), rest - term

    start = (jnp.zeros_like(mean), jnp.exp(-small_mean), uniform(key, mean.shape, mean.dtype))
    counts, _, _ = lax.while_loop(lambda state: jnp.any(state[1] > 0), add_term, start)

    def propose(draw: Callable[[int], Array]) -> tuple[Array, Array]:
        u, v = draw(0), draw(1)
        b = 0.931 + 2.53 * jnp.sqrt(large_mean)
        a = 0.02483 * b - 0.059
        edge = jnp.minimum(u, 1 - u)
        count = jnp.floor((2 * a / edge + b) * (u - 0.5) + large_mean + 0.43)
        height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b)
        log_mass = count * _log(large_mean) - large_mean - lax.lgamma(count + 1)
        return count, (count < 0) | (_log(height) > log_mass)

    return _until_accepted(key, propose, counts, large).astype(np.int32)


def _until_accepted(key: Array | Words, propose: _Proposal, values: Array, wanted: Array) -> Array:
    """Fill ``values`` where ``wanted``; ``propose`` turns uniform arrays 0 to 2 into (draw, rejected).

    Proposals state rejection, not acceptance, so that a NaN parameter ends the loop.
    """

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        stream, values = state
        draw, rejected = propose(lambda i: uniform(key, values.shape, values.dtype, stream + i))
        # -1 marks an element as pending: a single output keeps the attempt in one fused kernel.
        return stream + 3, jnp.where((values < 0) & ~rejected, draw, values)

    start = (jnp.uint32(1), jnp.where(wanted, -1, values))
    return lax.while_loop(lambda state: jnp.any(state[1] < 0), attempt, start)[1]


def _log(x: Array) -> Array:
    """The log of a positive number. XLA's float64 one is a scalar call, which unvectorises a whole kernel."""
    if x.dtype != np.float64:
        return jnp.log(x)
    bits = lax.bitcast_convert_type(x, np.int64)
    exponent = (bits - np.float64(0.5**0.5).view(np.int64)) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), np.float64)  # from √½ to √2
    series = _odd_series((mantissa - 1) / (mantissa + 1), [2 / power for power in range(1, 21, 2)])
    return exponent.astype(np.int32) * math.log(2) + series


def _sine(x: Array) -> Array:
    """The sine on [-π/2, π/2], to rounding error; vectorised for the same reason."""
    return _odd_series(x, [(-1) ** i / math.factorial(2 * i + 1) for i in range(11)])


def _odd_series(x: Array, coefficients: list[float]) -> Array:
    square, total = x * x, jnp.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * square + coefficient
    return x * total
