"""VCF, BCF and tree sequences, and the sequence that they cover."""
