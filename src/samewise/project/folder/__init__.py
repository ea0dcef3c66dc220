"""Save a project in a folder, and open it again."""
