"""Feedback on a draft: section coverage and revision comments. The entry point is `generator`."""
