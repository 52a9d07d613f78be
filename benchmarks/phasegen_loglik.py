"""A table's log-likelihoods by PhaseGen, as JSON. Run it with a Python that has PhaseGen.

python phasegen_loglik.py TABLE THETA [LOCI CAP_SECONDS]
"""

import csv
import json
import math
import resource
import signal
import sys
import time
from pathlib import Path

import phasegen

MOST_BYTES = 16 * 2**30  # a locus that needs more is stopped early, which only flatters the peer


class OutOfTime(BaseException):
    """Not an Exception, so that no handler in the peer swallows it."""


def stop(*_):
    raise OutOfTime


def main(table, theta, loci=None, cap=0):
    with Path(table).open() as file:
        spectra = [tuple(map(int, row[2:])) for row in list(csv.reader(file))[1:]][: loci and int(loci)]
    sfs = phasegen.Coalescent(n=len(spectra[0]) + 1).sfs
    mu = float(theta) / 2  # its theta is half of ours
    sfs.get_mutation_config([0] * len(spectra[0]), theta=mu)  # its set-up is no locus's time
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, stop)
    logliks, start = {}, time.process_time()
    for spectrum in dict.fromkeys(spectra):
        signal.setitimer(signal.ITIMER_PROF, float(cap))
        try:
            logliks[spectrum] = math.log(sfs.get_mutation_config(spectrum, theta=mu))
        except (OutOfTime, MemoryError):
            logliks[spectrum] = None
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps({"loglik": [logliks[s] for s in spectra], "cpu_seconds": time.process_time() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
