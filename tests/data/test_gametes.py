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
        verdicts.append(gametes.fails_in_any_phase(dosage, ploidy))
        assert verdicts[-1] == all(len(frozenset().union(*choice)) == 4 for choice in product(*phases))
    assert 20 < sum(verdicts) < 380
