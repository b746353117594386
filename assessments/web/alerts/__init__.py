"""Pages for wellbeing alerts."""
