"""Write operations of the `grading` package."""
