"""Models to simulated data."""
