"""Demes models, as histories and as scenarios."""
