"""Fuse the rows of each entity into one row, or choose the row that survives."""
