"""Pages for erasing and exporting a student's data."""
