"""Validity flags, excluded spans, plagiarism detection and wellbeing alerts."""
