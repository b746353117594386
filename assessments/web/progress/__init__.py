"""Progress across assignments, and the course gradebook."""
