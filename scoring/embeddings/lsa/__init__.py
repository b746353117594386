"""Latent semantic analysis: term selection, the weighted matrix and its truncated SVD."""
