"""The Project object, its settings and its folder."""
