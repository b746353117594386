"""The rubric library, and the grid editor that the assignment form shares."""
