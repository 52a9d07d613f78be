from itertools import combinations, permutations, product

import numpy as np
import pytest

from jaxsfs.data import gametes


def fails(haplotypes):
    return any(len(set(zip(a, b, strict=True))) == 4 for a, b in combinations(haplotypes.T, 2))


@pytest.mark.parametrize("cells_at_once", [1, 1 << 22])
def test_linear_test_matches_all_pairs(cells_at_once, monkeypatch):
    monkeypatch.setattr(gametes, "_CELLS_AT_ONCE", cells_at_once)
    rng = np.random.default_rng(2)
    loci = [rng.random((7, rng.integers(0, 7))) < rng.uniform(0.1, 0.9) for _ in range(1_000)]
    matrix = np.hstack(loci)
    owner = np.repeat(np.arange(len(loci)), [locus.shape[1] for locus in loci])
    expected = [i for i, locus in enumerate(loci) if fails(locus)]
    assert 200 < len(expected) < 800
    assert gametes.failing_loci(matrix ^ matrix[0], owner).tolist() == expected


def test_two_sites_fail_exactly_when_every_phase_does():
    rng = np.random.default_rng(3)
    verdicts = []
    for _ in range(400):
        ploidy = rng.integers(1, 4, 5).astype(np.int16)
        dosage = rng.integers(0, ploidy + 1, (2, 5)).astype(np.int16)
        phases = [
            {frozenset(zip(np.arange(p) < a, order, strict=True)) for order in permutations(np.arange(p) < b)}
            for p, a, b in zip(ploidy, *dosage, strict=True)
        ]
        verdicts.append(
            bool(
                len(gametes.failing_in_any_phase(dosage, np.tile(ploidy, (len(dosage), 1)), np.zeros(len(dosage), int)))
            )
        )
        assert verdicts[-1] == all(len(frozenset().union(*choice)) == 4 for choice in product(*phases))
    assert 20 < sum(verdicts) < 380


@pytest.mark.parametrize("many", [3, 256])
def test_loci_fail_in_any_phase_as_their_pairs_do(many, monkeypatch):
    monkeypatch.setattr(gametes, "_MANY_SITES", many)
    rng = np.random.default_rng(4)
    locus = np.sort(rng.integers(40, size=240))
    dosage, ploidy = rng.binomial(2, 0.07, (240, 70)).astype(np.int16), np.full((240, 70), 2, np.int16)
    pairs = [[i, j] for i, j in combinations(range(240), 2) if locus[i] == locus[j]]
    alone = gametes.failing_in_any_phase(
        dosage[np.ravel(pairs)], ploidy[np.ravel(pairs)], np.arange(len(pairs)).repeat(2)
    )
    expected = sorted({locus[pairs[k][0]] for k in alone})
    assert gametes.failing_in_any_phase(dosage, ploidy, locus).tolist() == expected and 5 < len(expected) < 35
