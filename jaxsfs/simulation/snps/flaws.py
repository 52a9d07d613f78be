"""What real SNP data have and scenarios leave out, done to simulated allele counts at random strengths."""

import numpy as np
from numpy.typing import NDArray

from jaxsfs.data.snps import Design
from jaxsfs.models.scenarios.weak_migration import MIGRANTS

type _Counts = NDArray[np.int64]  # of shape (samples, loci)

# Each strength is log-uniform in its range.
_UNSAMPLED = 0.1, 0.5  # of a sample's ancestry
_PRIVATE = 0.03, 0.3  # of the SNPs in such a source, which no sample has otherwise
_APART = 0.1, 2  # its drift from the samples, in coalescent units
_FAMILIES = 0.3, 30  # that its migrants found
_MISCALLED = 0.001, 0.03  # of gene copies
_DROPOUT = 0.02, 0.15  # of heterozygotes
_LOST = 0.01, 0.15  # the frequency at which a filter lets half of the SNPs through
_FALSE = 0.02, 0.3  # of SNPs
_DRIFT = 0.005, 5  # in coalescent units
_KINSHIP = 0.4, 1.0  # migrants are related, so they found fewer families than their number would
_SOURCES = 2  # of the migrants into a population


def with_flaws(design: Design, counts: NDArray, random: np.random.Generator) -> _Counts:
    """One data set with at least one flaw. Every locus still passes the design's filter."""
    chances = {_migration: 0.35, _unsampled_source: 0.5, _miscalls: 0.3, _dropout: 0.1, _uneven_filter: 0.2}
    if len(counts) == 1:
        del chances[_migration]
    while not (chosen := [flaw for flaw, chance in chances.items() if random.random() < chance]):
        pass
    flawed = clean = counts.astype(np.int64)
    for flaw in chosen:
        flawed = flaw(design, flawed, random)
    # A flaw also lifts unseen rare alleles past the filter. Loci that fall below it stay as they were, to stand for
    # those: without them the networks would know a flaw by a lack of rare alleles, which real data do not have.
    return np.where(_minor(design, flawed) < design.least_minor, clean, flawed)


def _migration(design: Design, counts: _Counts, random: np.random.Generator) -> _Counts:
    """Gene flow since the populations parted, as dated by the heterozygosity that each has lost."""
    samples, frequency = len(counts), _frequencies(design, counts)
    sources = np.array([random.permutation(np.delete(np.arange(samples), i))[:_SOURCES] for i in range(samples)])
    theta = 4 * _strength(MIGRANTS, random) * np.ones(sources.shape)
    if random.random() < 0.5:  # some routes alone
        theta *= random.random(sources.shape) ** 2
    within = (2 * frequency * (design.observations - counts) / np.maximum(design.observations - 1, 1)).mean(1)
    between = frequency @ (1 - frequency).T / counts.shape[1]
    between = np.take_along_axis(between + between.T, sources, 1)
    drift = np.clip(np.log((between + 1e-9) / (within[:, None] + 1e-9)), *_DRIFT)
    total = theta.sum(1, keepdims=True)
    mass = np.expm1((theta * drift).sum(1, keepdims=True) / 2)
    source = (theta[..., None] * frequency[sources]).sum(1) / total
    return _admixed(design, counts, source, mass, total * _strength(_KINSHIP, random), random)


def _unsampled_source(design: Design, counts: _Counts, random: np.random.Generator) -> _Counts:
    """One sample has ancestors in a population that drifted from a mixture of the others, and has drifted since."""
    own = np.arange(len(counts)) == random.integers(len(counts))
    frequency = np.average(_frequencies(design, counts), 0, random.exponential(size=len(own)) * ~own + 1e-9)
    share = _strength(_UNSAMPLED, random) * own[:, None]
    private = random.random(len(frequency)) < _strength(_PRIVATE, random)
    frequency, drift = np.where(private, np.minimum(frequency, 1 - frequency), frequency), _strength(_APART, random)
    frequency = random.beta(frequency / drift + 1e-9, (1 - frequency) / drift + 1e-9)
    return _admixed(design, counts * ~private, frequency, share / (1 - share), _strength(_FAMILIES, random), random)


def _admixed(
    design: Design,
    counts: _Counts,
    source: NDArray,
    mass: NDArray,
    families: NDArray | float,
    random: np.random.Generator,
) -> _Counts:
    """Immigrants with the ``source``'s frequencies, and this mean ``mass`` beside natives of mass 1.

    Few immigrants leave descendants, and those leave many, so each allele's mass is a gamma variable.
    """
    carrying, other = (mass / families * random.gamma(families * own.clip(0)) for own in (source, 1 - source))
    return _changed(design, counts, carrying / (1 + carrying + other), other / (1 + carrying + other), random)


def _miscalls(design: Design, counts: _Counts, random: np.random.Generator) -> _Counts:
    """Errors also make false SNPs, whose rare allele just passes the filter."""
    rate, sizes = _strength(_MISCALLED, random), design.observations
    counts = _changed(design, counts, rate, rate, random)
    if random.random() < 0.5:
        false = (random.random(counts.shape[1]) < _strength(_FALSE, random)) & sizes.any(0)
        shares = (sizes[:, false] / sizes[:, false].sum(0)).T
        counts[:, false] = np.minimum(random.multinomial(design.least_minor[false], shares).T, sizes[:, false])
    return counts


def _dropout(design: Design, counts: _Counts, random: np.random.Generator) -> _Counts:
    """Some heterozygotes are called as either homozygote."""
    heterozygotes = counts * (design.observations - counts) // np.maximum(design.observations - 1, 1)
    dropped = random.binomial(heterozygotes, _strength(_DROPOUT, random))
    return counts + 2 * random.binomial(dropped, 0.5) - dropped


def _uneven_filter(design: Design, counts: _Counts, random: np.random.Generator) -> _Counts:
    """Rare alleles are lost with no sharp threshold, judged over all samples or in the one where SNPs were sought."""
    rows = slice(None) if random.random() < 0.7 else slice(sample := random.integers(len(counts)), sample + 1)
    frequency = counts[rows].sum(0) / np.maximum(design.observations[rows].sum(0), 1)
    kept = 1 - random.uniform(0.5, 1) * 0.5 ** (np.minimum(frequency, 1 - frequency) / _strength(_LOST, random))
    return _replaced(design, counts, random.random(len(kept)) > kept, random)


def _replaced(design: Design, counts: _Counts, lost: NDArray[np.bool_], random: np.random.Generator) -> _Counts:
    """The ``lost`` loci take the frequencies of others."""
    if lost.all() or not lost.any():
        return counts
    others, counts = random.choice(np.flatnonzero(~lost), lost.sum()), counts.copy()
    counts[:, lost] = np.rint(_frequencies(design, counts)[:, others] * design.observations[:, lost])
    return counts


def _changed(
    design: Design, counts: _Counts, gain: NDArray | float, loss: NDArray | float, random: np.random.Generator
) -> _Counts:
    return counts + random.binomial(design.observations - counts, gain) - random.binomial(counts, loss)


def _frequencies(design: Design, counts: _Counts) -> NDArray[np.float64]:
    return counts / np.maximum(design.observations, 1)


def _minor(design: Design, counts: _Counts) -> NDArray[np.int64]:
    return np.minimum(counts.sum(0), (design.observations - counts).sum(0))


def _strength(bounds: tuple[float, float], random: np.random.Generator) -> float:
    return float(np.exp(random.uniform(*np.log(bounds))))
