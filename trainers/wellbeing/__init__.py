"""Training of the wellbeing classifier, on model-written passages."""
