"""The numeric core, which imports neither Django nor Celery and uses no database."""
