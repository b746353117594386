"""Pages for one submission."""
