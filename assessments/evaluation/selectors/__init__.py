"""Read-only queries of the `evaluation` package."""
