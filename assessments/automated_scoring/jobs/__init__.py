"""Job handlers of the `automated_scoring` package."""
