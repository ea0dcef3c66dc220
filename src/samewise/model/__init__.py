"""Turn comparison vectors into match probabilities."""
