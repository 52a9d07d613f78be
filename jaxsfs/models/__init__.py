"""Size histories, tree shapes and their parameters."""

PARAMETERS = ("theta", "growth", "beta")  # of the plain model; here so that the command's help needs no NumPy
