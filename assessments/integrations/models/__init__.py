"""Models of the connections to other systems."""
