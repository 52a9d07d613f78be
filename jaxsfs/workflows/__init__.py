"""Whole analyses, from files to saved results."""
