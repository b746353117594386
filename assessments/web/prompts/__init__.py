"""Pages for prompts and rubrics."""
