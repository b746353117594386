"""Database models of the `core` package."""
