"""Short answers, scored against references, graded answers or both."""
