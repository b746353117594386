"""Pages for uploads and imports."""
