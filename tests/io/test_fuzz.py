"""No file gives anything but data or an ``InputError``."""

import gzip
import random
import re

import msprime
import pytest

from jaxsfs import InputError, abc, read_spectra
from tests.io.ordinary import READERS, reread, write_all

NUMBERS = ["0", "-1", "1.5", "1e308", "1e-320", "nan", "inf", "999999999", "9" * 19, "9" * 400, "²", "٣", "1,200", ""]
MARKS = [*"\n\t ,;:|/\"'#<>[]{}()=*&-.\\\0\x0b\x1c\xa0\u2028é", "\r", "true", "[]", "{}", '""', "POP\n", "//\n", "```"]
WORD = re.compile(r"\d[\d.e-]*|\w+|.", re.DOTALL)


def mangle(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts = rng.choice([WORD.findall(text), WORD.findall(text), text.splitlines(keepends=True)]) or [""]
        numbers = [i for i, part in enumerate(parts) if part[:1].isdigit()]
        here, other = rng.randrange(len(parts)), rng.choice(parts)
        if numbers and rng.random() < 0.3:
            parts[rng.choice(numbers)] = rng.choice(NUMBERS)
        elif rng.random() < 0.05:
            del parts[here:]
        else:
            mark, own = rng.choice(MARKS), parts[here]
            parts[here] = rng.choice(["", own * 2, other, own + other, mark, own + mark])
        text = "".join(parts)
    if rng.random() < 0.95:
        return text.encode()
    packed = bytearray(gzip.compress(text.encode(), mtime=0))
    packed[rng.randrange(len(packed))] ^= rng.randrange(2) << rng.randrange(8)
    return bytes(packed[: rng.choice([None, rng.randrange(len(packed))])])


@pytest.mark.parametrize("name", READERS)
def test_mangled_files_are_read_or_refused(name, tmp_path):
    rng, folder, text = random.Random(name), write_all(tmp_path), READERS[name][1]
    assert reread(folder, name, text)
    refusals = 0
    for _ in range(60):
        try:
            reread(folder, name, mangle(text, rng))
        except InputError:
            refusals += 1
    assert 10 < refusals < 60


def test_damaged_tree_sequences_are_read_or_refused(tmp_path):
    demography, path = msprime.Demography.island_model([1, 1], 1), tmp_path / "a.trees"
    trees = msprime.sim_ancestry({0: 2, 1: 2}, demography=demography, sequence_length=99, random_seed=1)
    msprime.sim_mutations(trees, 0.02, random_seed=1).dump(path)
    sound, refusals = path.read_bytes(), 0
    for place in [8, sound.index(b"pop_0"), sound.index(b"codec"), *random.Random(0).sample(range(len(sound)), 30)]:
        path.write_bytes(sound[:place] + b"\xff" + sound[place + 1 :])
        try:
            read_spectra(path, pop="pop_0")
        except InputError:
            refusals += 1
    assert 3 <= refusals < 33


def test_a_huge_design_is_refused_before_it_takes_memory():
    with pytest.raises(InputError, match="past the limit"):
        abc.Markers.of_design([20_000], [abc.Loci(1, sites=1_000_000)])


def aliases(levels):
    return "metadata:\n  a0: &a0 [1]\n" + "".join(f"  a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(levels))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("table.csv", "length", "length" + "," * 30_000, "columns are past the limit"),
        ("table.csv", "4,0,1", "1e308,1e308,1", "variable sites are past the limit"),
        ("table.csv", "950", "1e308", "positive number below"),
        ("column.csv", "531\n", "531\n" * 100_000, "rows are past the limit"),
        ("haplotypes.csv", "1,1,0,1", "1," * 2_000_000, "a line past the limit"),
        ("joint.fs", "4 3", "1000 " * 9, "up to 50,000,000 entries"),
        ("ms.txt", "ms 3 2", "ms 3 999999999", "truncated"),
        ("ms.txt", "\n10\n", "\n10" * 100_000, "n must be from 2 to 1,024"),
        ("a.vcf", "0|0:", "0|" * 100_000, "malformed"),
        ("g.mss", "ms2 <X>", "ms2" + " " * 200_000 + "x <Q>", "unknown locus type"),
        ("g.mss", "POP south\n", "POP south\n" + "e , 1 1 1\n" * 50_000, "limit of 20,000 individuals"),
        ("header.txt", "scenario 2 [", "".join(f"scenario {i}\nN\n" for i in range(2, 600)), "limit of 500"),
        ("demes.yaml", "pulses:", aliases(60) + "pulses:", "with its aliases"),
        ("demes.yaml", "pulses:", "metadata: &a {b: *a}\npulses:", "with its aliases"),
        ("demes.yaml", "source: north, dest: south", f"demes: [{'a, ' * 100}]", "one-way migrations"),
        ("project.toml", "t = 50", "t." * 100_000 + "t = 1", "limit of 30 parts"),
        ("project.toml", "t = 50", "t = " + "[" * 100_000, "not a project file"),
        ("project.toml", "weight = 2", "weight = " + "9" * 400, "finite numbers"),
        ("design.toml", "loci = 10", "loci = 999999999", "from 0 to 2,000,000"),
    ],
    ids=lambda value: value[:14],
)
def test_files_made_to_exhaust_a_reader_are_refused(name, old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        reread(write_all(tmp_path), name, gzip.compress(READERS[name][1].replace(old, new).encode(), 1))
