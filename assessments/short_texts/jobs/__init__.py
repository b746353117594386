"""Job handlers of the `short_texts` package."""
