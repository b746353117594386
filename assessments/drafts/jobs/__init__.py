"""Job handlers of the `drafts` package."""
