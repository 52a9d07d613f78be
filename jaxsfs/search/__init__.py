"""Maximising a JAX function over the cube [-1, 1]^d."""
