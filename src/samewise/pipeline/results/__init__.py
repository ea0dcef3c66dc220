"""A finished run, and views of it in the user's own ids and columns."""
