"""The same analyses for the spectra of loci from one population."""
