"""Access rules of the `assignments` package."""
