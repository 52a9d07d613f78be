"""Files that hold spectra: our own table, and those of other programs."""
