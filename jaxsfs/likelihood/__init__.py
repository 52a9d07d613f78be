"""Spectra and parameters to a log-likelihood and its error."""
