"""Fuse the rows of each entity into one row."""
