"""Validated records of genetic data."""
