"""Write operations of the `evaluation` package."""
