"""Write operations of the `courses` package."""
