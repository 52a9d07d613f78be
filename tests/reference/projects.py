"""A small DIYABC project, as text."""

HEADER = """data.snp
9 parameters and 7 summary statistics

2 scenarios: 4 5
scenario 1 [0.5] (3)
N1 N2
0 sample 1
0 sample 2
t.1 merge 1 2
scenario 2 [0.5] (99)
N2 N1
0 sample 1
0 sample 2
t.1-db VarNe 2 Nb
t.1 merge 1 2

historical parameters priors (5,1)
N1 N UN[100,10000,0.0,0.0]
Nb N UN[2,2,0.0,0.0]
t.1 T LU[10,1e3,0.0,0.0]
db T UN[1,20,0.0,0.0]
N2 N NO[100,10000,3000,1000]
t.1>db
DRAW UNTIL

loci description (1)
3 <A> 1 <X> G1 from 2

group summary statistics (7)
group G1 (7)
HP0 1&2

scenario N1 HP0_1&2
"""

GENOTYPES = """two islands <NM=1.5NF> <MAF=0.15>
IND SEX POP A A A X A A A Y M
a1 F north 1 0 2 2 0 1 1 9 0
b1 M south 1 0 0 0 0 9 1 1 1
a2 M north 0 0 1 1 1 2 0 0 0
b2 F south 2 0 1 1 0 0 1 9 1
"""

POOLS = """two pools <NM=1NF> <MRC=3>
POOL POP_NAME:HAPLOID_SAMPLE_SIZE north:20 south:8
5 6 2 7
0 9 2 8
11 0 4 4
9 0 7 0
"""


def write_project(folder, header=HEADER, data=GENOTYPES):
    folder.mkdir(exist_ok=True)
    (folder / "headerRF.txt").write_bytes(header.encode())
    (folder / "data.snp").write_bytes(data.encode())
    return folder
