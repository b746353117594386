"""Proxies: surface measures of writing, after Project Essay Grade."""
