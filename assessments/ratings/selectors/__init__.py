"""Read-only queries of the `ratings` package."""
