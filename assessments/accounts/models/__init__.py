"""Database models of the `accounts` package."""
