"""Human ratings, their resolution, scoring plans, anchors and the rater queue."""
