"""Students' drafts, their feedback and the class summary."""
