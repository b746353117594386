"""Database models of the `automated_scoring` package."""
