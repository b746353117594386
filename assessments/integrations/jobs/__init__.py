"""Job handlers that contact other systems."""
