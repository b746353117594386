"""The Django application, in packages by subject."""
