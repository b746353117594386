"""Database models of the `assignments` package."""
