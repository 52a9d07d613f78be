"""Aligned sequences in FASTA, PHYLIP and NEXUS."""
