"""Training the committee with optax, and cross-fitting: each record gets its axes from a network that never saw it."""

import os
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs._runtime.seeds import key_of
from jaxsfs._runtime.workers import progress_bar, run_jobs
from jaxsfs.forests import PARTS
from jaxsfs.forests.linear import principal_axes
from jaxsfs.forests.network import Committee, Layers, Outputs, compressed, forward

E = lambda k, v: type(v)(os.environ.get(k, v))
_WIDTH, _BLOCKS = E("WIDTH", 128), E("BLOCKS", 2)
_AXES, _FLOOR = 256, E("FLOOR", 0.04)
_KNEE = 0.3  # of the median size
_BATCH, _STEPS_AT_ONCE = E("BATCH", 128), 50
_RATE, _DECAY = E("RATE", 2e-3), E("DECAY", 0.1)
_TARGET_WEIGHT = E("TW", 0.5)
_NOISY_SHARE, _NOISE_RANGE = E("NOISY", 0.3), (0.003, 0.3)
_EPOCHS = E("EPOCHS", 30)


class Lessons(NamedTuple):
    """Each record's statistics, its scenario from 0, and the normal scores of that scenario's targets, or NaN."""

    statistics: Any
    scenarios: Any
    scores: Any


class CrossFit(NamedTuple):
    """``held_out`` has each record's logits, and the centres and spreads under its own scenario.

    ``halved`` has the same for the first fold, from a network that saw half as many records.
    """

    committee: Committee
    held_out: Outputs
    halved: Outputs


def cross_fit(lessons: Lessons, random: np.random.Generator, progress: bool) -> CrossFit:
    """Record i is in fold i mod ``PARTS``."""
    records, scenarios = np.arange(len(lessons.scenarios)), int(lessons.scenarios.max()) + 1
    sizes = np.abs(lessons.statistics[:10_000])
    knee = np.maximum(_KNEE * np.maximum(np.median(sizes, 0), 0.01 * sizes.mean(0)), np.float32(1e-30))
    inputs = compressed(lessons.statistics, knee)
    axes = principal_axes(inputs, min(_AXES, len(records) // 10 + 1), _FLOOR)
    seen = [records[records % PARTS != fold] for fold in range(PARTS)]
    seen.append(seen[0][: len(seen[0]) // 2])
    with jax.enable_x64(False):
        data = jax.device_put(lessons._replace(statistics=axes.standardise(inputs)))
    del inputs
    widths = [sum(axes.matrix.shape), *[_WIDTH] * (2 * _BLOCKS + 1), scenarios * (1 + 2 * lessons.scores.shape[1])]
    rounds = [_rounds(len(rows)) for rows in seen]

    def train(job: tuple[NDArray[np.intp], int, np.random.Generator]) -> Layers:
        rows, count, own = job
        layers, words = _initial(widths, own), own.integers(2**32, size=2, dtype=np.uint32)
        length = count * _STEPS_AT_ONCE * _BATCH
        order = np.concatenate([own.permutation(rows) for _ in range(-(-length // len(rows)))])[:length]
        with jax.enable_x64(False):
            state = (
                layers,
                jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(_optimiser(1).init, layers)),
            )
            for batches in order.astype(np.int32).reshape(count, _STEPS_AT_ONCE, _BATCH):
                state = jax.block_until_ready(
                    _learn(state, batches, np.float32(count), words, data, axes.matrix, scenarios)
                )
                bar.update()
        return jax.tree.map(np.asarray, state[0])

    with progress_bar(sum(rounds), "Learning axes" if progress else None) as bar:
        members = run_jobs(train, list(zip(seen, rounds, random.spawn(len(seen)), strict=True)))
    everyone = Committee(knee, axes, members, scenarios)

    def own_outputs(member: int, fold: int) -> Outputs:
        logits, *rest = everyone.outputs(lessons.statistics[fold::PARTS], member)
        return Outputs(logits, *(values[np.arange(len(logits)), lessons.scenarios[fold::PARTS]] for values in rest))

    back = np.argsort(np.argsort(records % PARTS, kind="stable"))
    folds = zip(*(own_outputs(fold, fold) for fold in range(PARTS)), strict=True)
    held_out = Outputs(*(np.concatenate(values)[back] for values in folds))
    return CrossFit(Committee(knee, axes, members[:PARTS], scenarios), held_out, own_outputs(PARTS, 0))


def _rounds(records: int) -> int:
    return max(2, round(_EPOCHS * records / (_BATCH * _STEPS_AT_ONCE)))


def _initial(widths: list[int], random: np.random.Generator) -> Layers:
    """Each block, and the output, starts near nothing."""
    layers = []
    for index, (inputs, outputs) in enumerate(pairwise(widths)):
        gain = 0.1 if index and (index % 2 == 0 or index == len(widths) - 2) else 0.5 if index == 0 else 1.5
        weights = random.standard_normal((inputs, outputs), np.float32) * np.float32(gain / inputs**0.5)
        layers.append([weights, np.zeros(outputs, np.float32)])
    return layers


def _optimiser(steps: Any) -> optax.GradientTransformation:
    def rate(step: Any) -> Array:
        done = (step + 1) / steps
        return _RATE * jnp.minimum(done / 0.05, 1) * (1 - done)

    return optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.99, weight_decay=_DECAY))


def _with_noise(key: Array, standardised: Array) -> Array:
    """Spoil some records, so that the network learns to fall back on robust axes when the fine ones are off."""
    which, level = uniform(key, (2, len(standardised), 1), np.float32)
    size = jnp.where(which < _NOISY_SHARE, _NOISE_RANGE[0] * (_NOISE_RANGE[1] / _NOISE_RANGE[0]) ** level, 0)
    return standardised + size * 12**0.5 * (uniform(key, standardised.shape, np.float32, 1) - 0.5)


def _loss(layers: Layers, batch: Lessons, whitening: Array, scenarios: int) -> Array:
    logits, centre, log_spread = forward(layers, whitening, batch.statistics, scenarios, jnp)
    own = jax.nn.one_hot(batch.scenarios, scenarios)
    centre, log_spread = ((values * own[..., None]).sum(1) for values in (centre, log_spread))
    known = jnp.isfinite(batch.scores)
    distance = jnp.abs(jnp.where(known, batch.scores, 0) - centre) * jnp.exp(-log_spread)
    logistic = distance + 2 * jax.nn.softplus(-distance) + log_spread
    return (optax.softmax_cross_entropy(logits, own) + _TARGET_WEIGHT * (known * logistic).sum(1)).mean()


@partial(wide_jit, static_argnames="scenarios")
def _learn(
    state: Any, batches: Array, rounds: Array, words: Array, data: Lessons, whitening: Array, scenarios: int
) -> Any:
    optimiser = _optimiser(rounds * _STEPS_AT_ONCE)

    def step(state: Any, rows: Array) -> tuple[Any, None]:
        layers, moments = state
        batch = jax.tree.map(lambda column: column[rows], data)
        key = subkey(key_of(words), optax.tree.get_all_with_path(moments, "count")[0][1])
        batch = batch._replace(statistics=_with_noise(key, batch.statistics))
        updates, moments = optimiser.update(jax.grad(_loss)(layers, batch, whitening, scenarios), moments, layers)
        return (optax.apply_updates(layers, updates), moments), None

    return lax.scan(step, state, batches)[0]
