"""Estimators for essays, short answers and labels, which share `protocol.Estimator`."""
