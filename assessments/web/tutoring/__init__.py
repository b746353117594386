"""Teachers' pages for feedback settings and the class summary."""
