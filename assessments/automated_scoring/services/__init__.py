"""Write operations of the `automated_scoring` package."""
