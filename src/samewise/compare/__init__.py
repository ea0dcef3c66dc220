"""Similarity kernels, which turn a pair of records into its comparison vector."""
