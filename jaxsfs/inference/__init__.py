"""Surfaces, estimates and intervals."""
