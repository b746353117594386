"""Read-only queries of the `grading` package."""
