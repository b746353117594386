"""Tokenisation, sentence and paragraph segmentation, and per-token attributes."""
