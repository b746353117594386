"""Pages for API tokens."""
