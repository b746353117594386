"""Pages for courses and rosters."""
