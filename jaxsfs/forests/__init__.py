"""Scenario choice and parameter estimation from any table of simulated statistics.

A trained method is a dataclass of arrays, and predicts with NumPy alone. Its ``part`` argument picks one of ``PARTS``
independent shares of its randomness, whose spread gives a prediction's standard error.
"""

PARTS = 5
