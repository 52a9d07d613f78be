"""Errors, files, threads and random draws that every other layer uses."""
