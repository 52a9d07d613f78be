"""Tables of true draws and made-up statistics, for tests that need no simulator."""

import numpy as np

from jaxsfs import abc
from jaxsfs.abc.tables.manifest import WEIGHTED, new_manifest
from jaxsfs.abc.tables.store import Chunk, Store


def store_stand_in(project, run, records=300):
    manifest = new_manifest(project, WEIGHTED, 5)
    statistics = np.random.default_rng(0).random((records, len(manifest["statistics"])), np.float32)
    Store.claim(run, manifest).write(0, Chunk(*project.model.draw(0, records, 5), statistics))
    return abc.open_table(run, project)
