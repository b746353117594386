"""Prompts, rubrics, submissions and the audit log."""
