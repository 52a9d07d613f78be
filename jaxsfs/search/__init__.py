"""Optimisers for any objective on a box."""
