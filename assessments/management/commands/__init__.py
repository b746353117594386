"""The commands of the `management` package."""
