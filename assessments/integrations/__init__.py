"""Connections to other systems: webhooks."""
