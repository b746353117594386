"""Pages for scoring plans and anchors."""
