"""Uploads, their previews and table imports."""
