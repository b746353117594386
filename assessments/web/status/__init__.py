"""Pages for health checks and job retries."""
