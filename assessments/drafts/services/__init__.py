"""Write operations of the `drafts` package."""
