"""Read-only queries of the `assignments` package."""
