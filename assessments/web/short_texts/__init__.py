"""Pages for questions and label sets."""
