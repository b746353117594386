"""Parsers of essays, ratings, rubrics and rosters in tables, and gradebook exports."""
