"""The command line. Each command wraps one call of the library, and imports it only when it runs."""
