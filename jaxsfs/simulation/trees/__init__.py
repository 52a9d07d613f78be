"""Explicit genealogies, one in each lane of a batch, under any scenario."""
