"""Write operations of the `imports` package."""
