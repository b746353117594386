"""Reviews, the release policy, grades and gradebooks."""
