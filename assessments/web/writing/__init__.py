"""Student views: assignments, the editor, feedback and drafts."""
