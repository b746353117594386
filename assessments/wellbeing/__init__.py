"""Wellbeing alerts."""
