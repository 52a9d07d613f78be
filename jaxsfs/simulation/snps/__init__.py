"""SNPs under any scenario. Counts are float32 throughout, which holds whole numbers exactly up to 2**24."""
