"""Pages for reviewing flags."""
