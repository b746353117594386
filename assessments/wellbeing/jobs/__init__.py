"""Job handlers of the `wellbeing` package."""
