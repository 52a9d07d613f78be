"""Print the warm seconds of one table, with a project's scenarios and filter but other sizes."""

import sys
import time

from jaxsfs import abc

if __name__ == "__main__":
    source, (individuals, loci, records) = abc.load_project(sys.argv[1]), map(int, sys.argv[2:])
    design = abc.Design.of_individuals([individuals] * len(source.design.labels), loci, maf=source.design.maf)
    project = abc.Project(source.model, design)
    abc.simulate(project, 1, progress=False)
    start = time.perf_counter()
    abc.simulate(project, records, progress=False)
    print(time.perf_counter() - start)
