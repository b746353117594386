"""Management commands and their database utilities."""
