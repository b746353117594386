"""Shared code of the file commands, which need no database."""
