"""Read-only queries of the `drafts` package."""
