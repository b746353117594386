"""Write operations of the `wellbeing` package."""
