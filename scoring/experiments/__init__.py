"""Comparisons of methods and settings, returned as data for callers to render."""
