"""Microsatellites and sequences on batches of genealogies."""
