"""Pages for model reports and parameter studies."""
