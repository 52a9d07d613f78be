"""Genomes from msprime with a known size, and their VCFs."""

from typing import NamedTuple

import msprime
import numpy as np

from jaxsfs import read_spectra

SIZE, RATE = 10_000, 2e-8
CLEAN_KINDS = ("Constant", "Growth", "Decline", "Bottleneck", "Islands, pooled", "Constant or split, pooled")


class Contig(NamedTuple):
    """``haplotypes`` is [site, copy], with the copies of an individual side by side."""

    name: str
    length: int
    positions: np.ndarray
    haplotypes: np.ndarray

    def keep(self, sites):
        return self._replace(positions=self.positions[sites], haplotypes=self.haplotypes[sites])

    @property
    def minor(self):
        counts = self.haplotypes.sum(1)
        return np.minimum(counts, self.haplotypes.shape[1] - counts)


def contigs(seed, count, length, people=10, history=None, rate=RATE, recombination=1e-8, ploidy=2, shape=None):
    """With a ``shape``, each one's rate of mutation has a gamma factor."""
    rates = np.full(count, rate) * (np.random.default_rng(seed).gamma(shape, 1 / shape, count) if shape else 1)
    history = history or msprime.Demography.isolated_model([SIZE])
    options = {"sequence_length": length, "recombination_rate": recombination, "ploidy": ploidy}
    made = []
    for k, trees in enumerate(
        msprime.sim_ancestry(people, demography=history, num_replicates=count, random_seed=seed, **options), 1
    ):
        trees = msprime.sim_mutations(
            trees, rates[k - 1], model=msprime.BinaryMutationModel(), random_seed=seed * 10_000 + k
        )
        contig = Contig(f"chr{k}", length, trees.sites_position.astype(int) + 1, trees.genotype_matrix())
        made.append(contig.keep(contig.minor > 0))
    return made


def vcf_text(genome, edit=lambda row: row, *, ploidy=2, header=(), declared=True):
    """Unphased, with the first haplotype as the reference. ``edit`` changes each record's list of columns."""
    people = genome[0].haplotypes.shape[1] // ploidy
    lines = [
        "##fileformat=VCFv4.2",
        *header,
        *(f"##contig=<ID={c.name},length={c.length}>" for c in genome if declared),
    ]
    lines.append(
        "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *(f"s{k}" for k in range(people))])
    )
    written = np.array(["/".join("0" * (ploidy - k) + "1" * k) for k in range(ploidy + 1)])
    for name, _, positions, haplotypes in genome:
        calls = written[(haplotypes ^ haplotypes[:, :1]).reshape(-1, people, ploidy).sum(2)].tolist()
        for position, row in zip(positions.tolist(), calls, strict=True):
            lines.append("\t".join(edit([name, str(position), ".", "A", "G", ".", "PASS", ".", "GT", *row])))
    return "\n".join(lines) + "\n"


def clean_genome(seed):
    """Of a size and a history drawn at random: constant, growth, decline, a bottleneck, or pooled populations."""
    rng = np.random.default_rng(seed)

    def between(least, most):
        return float(np.exp(rng.uniform(np.log(least), np.log(most))))

    size, people, kind = between(2_000, 30_000), round(between(2, 30)), seed % len(CLEAN_KINDS)
    history = msprime.Demography.isolated_model([size], growth_rate=[between(1, 50) / (2 * size) * (kind == 1)])
    if kind == 2:
        history = msprime.Demography.isolated_model([today := size / between(2, 30)])
        history.add_population_parameters_change(today * between(0.1, 3), initial_size=size)
    elif kind == 3:
        history.add_population_parameters_change(start := size * between(0.02, 0.5), initial_size=size / between(5, 50))
        history.add_population_parameters_change(start + size * between(0.01, 0.1), initial_size=size)
    elif kind == 4:
        demes = int(rng.integers(2, 4))
        history = msprime.Demography.island_model([size / demes] * demes, between(0.2, 10) / (4 * size))
        people = {deme: max(people // demes, 2) for deme in range(demes)}
    elif kind == 5 and seed % 12 == 5:
        history = msprime.Demography.isolated_model([size / 2] * 3)
        history.add_population_split(size * between(0.1, 3), derived=[0, 1], ancestral=2)
        people = {0: max(people // 2, 2), 1: max(people // 3, 2)}
    rate = between(5e-9, 5e-8)
    # From a handful of sites to thousands, on one long contig or on many short loci.
    total = min(between(20, 6_000) / (12 * size * rate), 2.5e10 / size)
    count = int(rng.choice([1, 1, 2, 4, 30, 300]))
    recombination = 0 if count >= 30 and rng.random() < 0.5 else between(1e-9, 2e-8)
    return contigs(seed + 1, count, max(round(total / count), 100), people, history, rate, recombination)


def changed_by_the_audit(seed, path):
    genome = clean_genome(seed)
    if not (sites := sum(len(contig.positions) for contig in genome)):
        return False
    path.write_text(vcf_text(genome))
    spectra = read_spectra(path)
    truth = sites, sum(contig.length for contig in genome), genome[0].haplotypes.shape[1], ()
    return (spectra.sites, spectra.callable_bases, spectra.n.min(), spectra.omitted) != truth
