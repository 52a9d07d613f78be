"""A small sound file for every reader, and what it reads from it."""

from jaxsfs import abc, read_demes, read_spectra, read_unlinked
from jaxsfs.io.diyabc.header import read_header
from jaxsfs.io.diyabc.results import read_observed_rows
from tests.reference.projects import GENOTYPES, HEADER, POOLS

VCF = """##fileformat=VCFv4.2
##contig=<ID=c,length=3000>
##contig=<ID=X,length=2000>
##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d
c 5 . A C . PASS AA=A GT:AD 0|1:3,4 0|0:5,0 1|1:0,19 0|1:2,2
c 900 . G T . . AA=T GT:AD 0/1:3,1 1/1:0,4 ./. 0/0:7,0
c 1600 . G T,C 30.5 PASS AA=G GT:AD 0/1:3,1,0 1/1:0,4,0 0/0:3,0,0 0/0:7,0,0
X 12 . G A . PASS AA=G GT:AD 0/1:3,1 0:4,0 1:.,1 0/0:7,0
""".replace(" ", "\t")
GENEPOP = """Two bays <NM=1.5NF>
ms1 <A>
ms2 <X>
cytb <M>
POP north
a , 100102 098098 <[ACGT]>
b , 102102 096 <[ACGA]>
POP south
c , 104100 096 <[]>
d , 100100 000000 <[TCGT]>
"""
MARKER_HEADER = """g.mss
1 scenarios: 4
scenario 1 [1.0] (1)
N N
0 sample 1
0 sample 2
100 merge 1 2
historical parameters priors (1,0)
N N UN[100,1000,0,0]
loci description (2)
ms1 <A> [M] G1 2 40
cytb <M> [S] G2 4
group priors (2)
group G1 [M]
MEANMU UN[1e-4,1e-3,0,0]
GAMMU GA[1e-5,1e-2,Mean_u,2]
MEANP UN[0.1,0.3,0,0]
GAMP GA[0,0.9,Mean,2]
MEANSNI UN[0,0,0,0]
GAMSNI GA[0,0,Mean,2]
group G2 [S]
MEANMU LU[1e-9,1e-7,0,0]
GAMMU GA[1e-9,1e-6,Mean_u,2]
MEANK1 UN[1,20,0,0]
GAMK1 GA[1,20,Mean,2]
MEANK2 UN[1,20,0,0]
GAMK2 GA[1,20,Mean,2]
MODEL HKY 10 2.00
"""
DEMES = """time_units: years
generation_time: 25
defaults: {epoch: &size {start_size: 1000}}
demes:
- {name: root, epochs: [{start_size: 2000, end_time: 3000}]}
- {name: north, ancestors: [root], epochs: [{start_size: 500, end_size: 4000}]}
- {name: south, ancestors: [root], epochs: [*size]}
migrations: [{source: north, dest: south, rate: 0.0005}]
pulses: [{sources: [north], dest: south, time: 100, proportions: [0.1]}]
"""
PROJECT = """format = 1
conditions = ["t < 2*(N+100)"]
[data]
file = "a.vcf"
popmap = "map.txt"
loci = { A = 2 }
maf = 0.05
males_per_female = 1.5
[[microsatellites]]
file = "g.mss"
motif = { ms1 = 2, ms2 = 2 }
rate = { mean = "LU[1e-4,1e-3]", low = 1e-5, high = 1e-2, shape = 2 }
[priors]
N = "uniform(500, 1000)"
t = 50
[[scenario]]
weight = 2
sizes = { north = "N", south = 200 }
events = ["0 sample north", "0 sample south", "t merge north south"]
"""
DESIGN = """joint_sfs = 2
[data]
individuals = { north = 2, south = 3 }
loci = 10
males_per_female = 1.5
[[sequences]]
loci = 2
sites = 30
rate = 1e-7
gamma_shape = 0.5
[[scenario]]
sizes = [100, 200]
events = "0 sample 1\\n0 sample 2\\n5 pulse 1 2 0.1\\nlog(900) merge 1 2"
"""


def loci(path, **options):
    found = read_spectra(path, **options)
    lengths = None if found.lengths is None else found.lengths.tolist()
    return found.counts.tolist(), found.n.tolist(), found.folded.tolist(), lengths, found.dropped


def spectrum(path, **options):
    found = read_unlinked(path, **options)
    return found.counts.tolist(), found.folded, found.omitted


def snps(path, **options):
    found = abc.read_snps(path, **options)
    return found.counts.tolist(), found.design.observations.tolist(), found.design.labels, found.dropped


def vcf(path):
    popmap = path.with_name("map.txt")
    return loci(path), snps(path, popmap=popmap), snps(path, popmap=popmap, pools={"north": 9, "south": 9})


def popmap(path):
    return loci(path.with_name("a.vcf"), popmap=path, pop="north"), snps(path.with_name("a.vcf"), popmap=path)


def fasta(path):
    markers = abc.read_markers(abc.Group(path, kind="M"), popmap=path.with_name("map.txt"))
    return loci(path, outgroup="d", window=9), markers.digest()


def demes(path):
    return abc.scenario_from_demes(path, {"north.end_size": "N"}).lines, read_demes(path, deme="north").individuals


def project(path):
    return abc.load_project(path).model.describe()


READERS = {
    "table.csv": (loci, "locus,n,S1,S2,S3,length\na,4,4,0,1,950\nb,3,2,1,0,800.5\n"),
    "stored.csv": (loci, "locus,n,S1,S2,omitted,folded,invariant_kept,format_version\n'007,4,0,2,S1 S-1,1,0,2\n"),
    "haplotypes.csv": (loci, "s1,s2,s3,count\n1,0,0,2\n1,1,0,1\n0,0,1,13\n"),
    "classes.csv": (spectrum, "class,sites\n1,531\n2,42\n3,6.5\n4,3\n"),
    "column.csv": (lambda path: spectrum(path, n=5), "sites\n531\n42\n6\n3\n"),
    "joint.fs": (lambda path: spectrum(path, pop="A"), '4 3 unfolded "A" "B"\n0 1 1 5 4 0 1 1 2 0 0 2.5\n'),
    "masked.fs": (spectrum, "# by dadi\n7 folded\n0 9 4 2 0 0 0\n1 1 0 0 1 1 1\n"),
    "ms.txt": (loci, "ms 3 2 -t 2\n1 2 3\n\n//\nsegsites: 2\npositions: 0.1 0.2\n10\n01\n01\n\n//\nsegsites: 0\n"),
    "a.fasta": (fasta, ">a first\nACGTACGTAC\nGGT\n>b\nACGTACGTAT\nGGT\n>c\nACGAACGTAT\nG-T\n>d\nACGAACGTAT\nGGA\n"),
    "a.vcf": (vcf, VCF),
    "bed.csv": (lambda path: loci(path.with_name("a.vcf"), bed=path), "chrom,start,end\nc,0,900\nX,10,20\n"),
    "map.txt": (popmap, "sample,pop,sex\na,north,F\nb,north,M\nc,south,M\nd,south,F\n"),
    "data.snp": (snps, GENOTYPES),
    "genotypes.csv": (snps, "IND,SEX,POP,A,A,X\na,F,north,0,1,2\nb,M,north,1,9,0\nc,M,south,2,1,1\n"),
    "pools.snp": (snps, POOLS),
    "g.mss": (lambda path: abc.read_markers([abc.Group(path, motif=2), abc.Group(path)]).digest(), GENEPOP),
    "header.txt": (project, HEADER),
    "header-markers.txt": (lambda path: read_header(path).model.describe(), MARKER_HEADER),
    "statistics.csv": (read_observed_rows, "ML1p_1,HWm_1,FST2m_1.2\n0.125,0.3333,-0.0125\n0,1,2.5\n"),
    "demes.yaml": (demes, DEMES),
    "project.toml": (project, PROJECT),
    "design.toml": (project, DESIGN),
}


def write_all(folder):
    for name, (_, text) in READERS.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def reread(folder, name, content):
    """What the reader of this name makes of other content, beside the other sound files."""
    reader, text = READERS[name]
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        return reader(path)
    finally:
        path.write_text(text, encoding="utf-8")
