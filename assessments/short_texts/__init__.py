"""Short-answer questions and label sets."""
