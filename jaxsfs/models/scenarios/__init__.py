"""Histories of several populations, with priors on their parameters. Times are generations and sizes individuals."""
