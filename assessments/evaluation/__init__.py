"""Agreement, gates, subgroups and previews of candidate versions."""
