"""Job handlers of the `imports` package."""
