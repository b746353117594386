"""Training of the directions of writing quality, on model-written passages."""
