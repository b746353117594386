"""Pages for agreement, raters and model versions."""
