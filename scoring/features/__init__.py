"""Feature extractors for the essay estimator, one for each scoring method."""
