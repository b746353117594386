"""Trains the grammar error detector on model-written text with generated errors."""
