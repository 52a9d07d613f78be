"""Size histories, tree shapes and their parameters."""
