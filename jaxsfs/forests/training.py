"""Training the ensemble with optax, and cross-fitting: each record gets its axes from a network that never saw it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched, chain, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from numpy.typing import NDArray

from jaxsfs._runtime.backend import at_once, map_rows
from jaxsfs._runtime.compiling import wide_jit
from jaxsfs._runtime.draws import subkey, uniform
from jaxsfs._runtime.seeds import key_of
from jaxsfs._runtime.workers import progress_bar, run_jobs
from jaxsfs.forests import PARTS
from jaxsfs.forests.network import Ensemble, Inputs, Layers, Outputs, forward
from jaxsfs.forests.padding import Padding

_WIDTH, _BLOCKS = 128, 2
_BATCH, _STEPS_AT_ONCE = 128, 50
_RATE, _DECAY_BUDGET = 3e-3, 250  # weight decay times steps
_TARGET_WEIGHT = 0.3
_EPOCHS, _FEWER = 30, 0.25
_UNSEEN_AMONG, _UNSEEN_EVERY = 30_000, 50
_ROBUST_RECORDS = 25_000


class _Noise(NamedTuple):
    """Added to a ``share`` of the records, in standard deviations times a level from ``least`` to 1."""

    share: float
    least: float
    alone: float
    together: float


_LIGHT = _Noise(0.3, 0.03, 0.15, 0.15)  # against overfitting
_HEAVY = _Noise(1.0, 0.1, 0.4, 0.9)  # for a robust ensemble


class _Course(NamedTuple):
    """All that stays the same while networks train."""

    inputs: dict[str, Any]
    families: Any
    noise: _Noise


class _Network(NamedTuple):
    """One in training: its optimiser's ``moments``, its ``steps`` and those ``done``, and its seed's ``words``."""

    layers: Layers
    moments: Any
    done: Any
    steps: Any
    words: Any


class Lessons(NamedTuple):
    """Each record's statistics, its scenario from 0, and the normal scores of that scenario's targets, or NaN."""

    statistics: Any
    scenarios: Any
    scores: Any


class CrossFit(NamedTuple):
    """``held_out`` has each record's logits, and the centres and spreads under its own scenario.

    ``halved`` has the same for the first fold, from a network that saw half as many records. ``discord`` is, by
    scenario and target, the variance of the networks' centres about their mean, in squared spreads, on unseen records.
    ``flawed`` marks the records that were given the flaws of real data.
    """

    ensemble: Ensemble
    held_out: Outputs
    halved: Outputs
    discord: NDArray[np.float64]
    flawed: NDArray[np.bool_]


def cross_fit(
    lessons: Lessons,
    flawed: NDArray[np.bool_],
    names: Sequence[str],
    random: np.random.Generator,
    progress: bool,
    *,
    robust: bool = False,
) -> CrossFit:
    """Record i is in fold i mod ``PARTS``. Statistics whose ``names`` agree up to an underscore are a family.

    A ``robust`` ensemble is both trained and tested on heavily disturbed records.
    """
    records, scenarios = np.arange(len(lessons.scenarios)), int(lessons.scenarios.max()) + 1
    inputs, prefixes = Inputs.fit(lessons.statistics), np.array([name.partition("_")[0] for name in names])
    families = (np.unique(prefixes)[:, None] == prefixes).astype(np.float32)
    padding = Padding(inputs, families, scenarios, lessons.scores.shape[1])
    data = Lessons(
        padding.statistics(inputs.compress(lessons.statistics)),
        lessons.scenarios.astype(np.int32),
        padding.scores(lessons.scores),
    )
    outputs = scenarios * (1 + 2 * lessons.scores.shape[1])
    widths = [len(inputs.knee) + inputs.whitening.shape[1], *[_WIDTH] * (2 * _BLOCKS + 1), outputs]
    unseen = records[:_UNSEEN_AMONG:_UNSEEN_EVERY]
    folds = [np.setdiff1d(records[records % PARTS != fold], unseen) for fold in range(PARTS)]
    folds = [rows[:_ROBUST_RECORDS] for rows in folds] if robust else folds
    jobs, noise = [*folds, folds[0][: len(folds[0]) // 2]], _HEAVY if robust else _LIGHT

    def rounds(rows: NDArray[np.intp]) -> int:
        return _rounds(np.count_nonzero(~flawed[rows]))  # flawed records vary the lessons, and do not lengthen them

    def start(rows: NDArray[np.intp], own: np.random.Generator, longest: int) -> tuple[_Network, NDArray[np.intp]]:
        """A new network, and its records by round and step. It stands still once its own steps are over."""
        layers, words = padding.pad(_initial(widths, own)), own.integers(2**32, size=2, dtype=np.uint32)
        steps = rounds(rows) * _STEPS_AT_ONCE
        order = np.concatenate([own.permutation(rows) for _ in range(-(-steps * _BATCH // len(rows)))])
        moments = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(_optimiser(1).init, layers))
        network = _Network(layers, moments, np.uint32(0), np.float32(steps), words)
        return network, np.resize(order, (longest, _STEPS_AT_ONCE, _BATCH))

    @jax.enable_x64(False)
    def train(
        group: Sequence[tuple[NDArray[np.intp], np.random.Generator]], advance: Callable[[], object]
    ) -> list[Layers]:
        longest = max(rounds(rows) for rows, _ in group)
        networks, orders = jax.tree.map(lambda *each: np.stack(each), *(start(*job, longest) for job in group))
        networks, course = jax.device_put((networks, _Course(vars(padding.inputs), padding.families, noise)))
        # The table stays on the host, so its length compiles nothing. One round is gathered while another runs.
        for chosen in orders.swapaxes(0, 1):
            batches = Lessons(*(column[chosen] for column in data))
            networks = _learn(jax.block_until_ready(networks), batches, course, scenarios)
            advance()
        layers = jax.device_get(networks.layers)
        return [padding.trim(jax.tree.map(itemgetter(place), layers)) for place in range(len(group))]

    groups = list(batched(zip(jobs, random.spawn(len(jobs)), strict=True), at_once(1, len(jobs))))
    label = "Learning robust axes" if robust else "Learning axes"
    total = sum(max(rounds(rows) for rows, _ in group) for group in groups)
    with progress_bar(total, label if progress else None) as bar:
        *members, halved = chain.from_iterable(run_jobs(partial(train, advance=bar.update), groups))
    ensemble = Ensemble(inputs, members, scenarios, robust)
    tested = _disturbed(lessons.statistics, inputs, families, random) if robust else lessons.statistics

    def own_outputs(layers: Layers, fold: int) -> Outputs:
        logits, *rest = ensemble.member_outputs(layers, tested[fold::PARTS])
        return Outputs(logits, *(values[np.arange(len(logits)), lessons.scenarios[fold::PARTS]] for values in rest))

    back = np.argsort(np.argsort(records % PARTS, kind="stable"))
    by_fold = zip(*(own_outputs(layers, fold) for fold, layers in enumerate(members)), strict=True)
    held_out = Outputs(*(np.concatenate(values)[back] for values in by_fold))
    discord = _discord(ensemble, tested[unseen], lessons.scenarios[unseen])
    return CrossFit(ensemble, held_out, own_outputs(halved, 0), discord, flawed)


def _disturbed(
    statistics: NDArray[np.float32], inputs: Inputs, families: NDArray[np.float32], random: np.random.Generator
) -> NDArray[np.float32]:
    with jax.enable_x64(False):
        key = key_of(random.integers(2**32, size=2, dtype=np.uint32))
        noise = np.asarray(wide_jit(_noise, static_argnums=1)(key, len(statistics), families, _HEAVY))
    return inputs.restore(inputs.compress(statistics) + inputs.scale[: len(inputs.knee)] * noise)


def _discord(ensemble: Ensemble, statistics: NDArray[np.float32], scenarios: NDArray[np.intp]) -> NDArray[np.float64]:
    each = [ensemble.member_outputs(layers, statistics) for layers in ensemble.members]
    spread = np.exp(np.mean([outputs.log_spread for outputs in each], 0))
    variances = np.minimum(np.var([outputs.centre for outputs in each], 0) / spread**2, 3)
    own = (scenarios[:, None] == np.arange(ensemble.scenarios))[..., None]
    return (variances * own).sum(0) / np.maximum(own.sum(0), 1)


def _rounds(records: int) -> int:
    """30 passes over 10,000 records, and fewer over more."""
    return max(2, round(_EPOCHS * (10_000 / max(records, 3000)) ** _FEWER * records / (_BATCH * _STEPS_AT_ONCE)))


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
        return _RATE * jnp.minimum(done / 0.05, 1) * jnp.maximum(1 - done, 0)

    return optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.99, weight_decay=_DECAY_BUDGET / steps))


def _noise(key: Array, records: int, families: Array, noise: _Noise) -> Array:
    """Flaws of real data move whole families of statistics together, some far more than others, so this does too."""
    which, level = uniform(key, (2, records, 1), np.float32)
    alone = 12**0.5 * (uniform(key, (records, families.shape[1]), np.float32, 1) - 0.5)
    together, unevenness = 12**0.5 * (uniform(key, (2, records, len(families)), np.float32, 2) - 0.5)
    size = jnp.where(which < noise.share, noise.least**level, 0) * jnp.exp(unevenness)
    return noise.alone * alone * (size @ families) + noise.together * (size * together) @ families


def _loss(layers: Layers, batch: Lessons, scenarios: int) -> Array:
    logits, centre, log_spread = forward(layers, batch.statistics, scenarios, jnp)
    own = jax.nn.one_hot(batch.scenarios, scenarios)
    centre, log_spread = ((values * own[..., None]).sum(1) for values in (centre, log_spread))
    known = jnp.isfinite(batch.scores)
    distance = jnp.abs(jnp.where(known, batch.scores, 0) - centre) * jnp.exp(-log_spread)
    logistic = distance + 2 * jax.nn.softplus(-distance) + log_spread
    return (optax.softmax_cross_entropy(logits, own) + _TARGET_WEIGHT * (known * logistic).sum(1)).mean()


@partial(wide_jit, static_argnames="scenarios")
def _learn(networks: _Network, batches: Lessons, course: _Course, scenarios: int) -> _Network:
    """One round for each network, on ``batches`` of shape (networks, steps, records, ...)."""
    inputs = Inputs(**course.inputs)

    def step(network: _Network, batch: Lessons) -> tuple[_Network, None]:
        layers, moments, done, steps, words = network
        noise = _noise(subkey(key_of(words), done), _BATCH, course.families, course.noise)
        batch = batch._replace(
            statistics=inputs.expand(batch.statistics + inputs.scale[: len(inputs.knee)] * noise, jnp)
        )
        updates, moments = _optimiser(steps).update(jax.grad(_loss)(layers, batch, scenarios), moments, layers)
        return _Network(optax.apply_updates(layers, updates), moments, done + 1, steps, words), None

    return map_rows(lambda network, own: lax.scan(step, network, own)[0], networks, batches)
