"""Read-only queries of the `automated_scoring` package."""
