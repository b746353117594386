"""The demo courses."""

ACCEPTANCE_JOB_KIND = "accept_demo_scores"
