"""Settings, URLs and entry points. Importing this package has no side effects."""
