"""Write operations of the `assignments` package."""
