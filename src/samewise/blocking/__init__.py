"""Find the candidate pairs that are worth comparing."""
