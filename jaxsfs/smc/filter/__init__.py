"""The default sampler: a particle filter over splits, then steered placement of the mutations."""
