"""Write operations of the `ratings` package."""
