"""One fit: a space of parameters, an objective over it, its maximum and its intervals."""
