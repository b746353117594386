"""Database models of the `evaluation` package."""
