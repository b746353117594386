"""Infrastructure that the rest of the application shares. It imports no domain model."""
