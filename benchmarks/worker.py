"""Time one jaxsfs function in a fresh process, once for each seed, and print the results as JSON.

python -m benchmarks.worker FUNCTION TABLE KEYWORDS_JSON SEEDS
"""

import json
import sys
import time
from dataclasses import asdict

import jaxsfs


def main(function, table, keywords, seeds):
    spectra, calls = jaxsfs.read_spectra(table), []
    options = json.loads(keywords)
    if "history" in options:
        options["history"] = getattr(jaxsfs, options["history"])()
    for seed in range(int(seeds)):
        wall, cpu = time.perf_counter(), time.process_time()
        result = getattr(jaxsfs, function)(spectra, **options, seed=seed)
        calls.append({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, **asdict(result)})
    print(json.dumps(calls, default=lambda value: value.tolist() if hasattr(value, "tolist") else repr(value)))


if __name__ == "__main__":
    main(*sys.argv[1:])
