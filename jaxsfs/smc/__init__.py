"""Sequential Monte Carlo for one locus, as pure functions of arrays. Batches of loci are the caller's ``vmap``."""
