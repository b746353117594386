"""Database models of the `ratings` package."""
