"""Write operations of the `short_texts` package."""
