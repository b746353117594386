"""Write operations of the `privacy` package."""
