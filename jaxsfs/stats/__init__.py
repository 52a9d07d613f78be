"""Summary statistics, with one implementation for observed and simulated data."""
