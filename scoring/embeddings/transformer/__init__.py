"""The essay encoder: the first layers of a frozen RoBERTa checkpoint, run in ONNX Runtime."""
