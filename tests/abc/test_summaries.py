import re
from types import SimpleNamespace

import jax
import numpy as np

from jaxsfs import abc
from jaxsfs._runtime import backend
from jaxsfs.stats.extras import Alleles, Extras


def test_products_of_counts_keep_their_digits_on_any_device(monkeypatch):
    monkeypatch.setattr(backend, "jax", SimpleNamespace(**vars(jax) | {"default_backend": lambda: "gpu"}))
    summaries = [abc.JointSfs(2), abc.Statistic("cross", lambda data: data.snps.counts @ data.snps.counts.T)]
    extras = Extras(summaries, abc.Design.of_individuals([2, 2], 5), None)
    traced = str(jax.make_jaxpr(extras._one)(Alleles(np.ones((2, 5), np.float32), None, None)))
    assert len(re.findall(r"precision=\(Precision.HIGHEST", traced)) == traced.count("dot_general") > 1
