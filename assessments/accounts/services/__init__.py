"""Write operations of the `accounts` package."""
