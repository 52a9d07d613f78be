"""Population history from the full likelihood of each locus's site frequency spectrum."""
