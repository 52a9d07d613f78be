"""Results to figures and files."""
