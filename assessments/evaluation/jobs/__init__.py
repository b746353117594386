"""Job handlers of the `evaluation` package."""
